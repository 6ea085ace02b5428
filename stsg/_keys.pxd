# 128-bit keys, and the polynomial hash of a sequence: s₁..sₙ has s₁·Mⁿ + .. + sₙ·M (Karp & Rabin
# 1987). Arithmetic wraps, so a key's best bits are its highest.

from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from stsg._random cimport scramble

cdef extern from *:
    ctypedef unsigned long long Key "__uint128_t"
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil


cdef inline Key random_key(uint64_t family, uint64_t member) noexcept nogil:
    """A key that looks random, and differs for each (family, member)."""
    cdef uint64_t high = scramble(scramble(family) + member)
    return (<Key>high << 64) | <Key>scramble(high ^ family)


cdef inline Key multiplier() noexcept nogil:
    """M. It is odd, so multiplying by it loses nothing."""
    return (<Key>0xDA942042E4DD58B5ULL << 64) | <Key>0x87EA3DE194DD2E93ULL


cdef inline Key extended(Key key, uint64_t symbol) noexcept nogil:
    """The key of a sequence with one more symbol. Sequences start at 0; symbols must not be 0."""
    return (key + <Key>symbol) * multiplier()


cdef inline int fill_powers(vector[Key]& powers, size_t highest) except -1 nogil:
    """M⁰ to M to the highest."""
    powers.assign(1, <Key>1)
    while powers.size() <= highest:
        powers.push_back(powers.back() * multiplier())
    return 0


cdef inline Key spliced(
    Key key, const Key* prefix, int begin, int end, const Key* powers
) noexcept nogil:
    """`key` extended by symbols [begin, end) of a sequence whose first k have `prefix[k]`."""
    return (key - prefix[begin]) * powers[end - begin] + prefix[end]
