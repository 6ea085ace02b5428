# What all the decoder's kernels share. Their vectors move as they grow, so across calls they hold
# indices, never pointers.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    NONE = -1

cdef struct Range:
    int first
    int end


cdef inline Range only(int index) noexcept nogil:
    return Range(index, index + 1)


cdef inline int64_t score_key(float score, int index) noexcept nogil:
    """Orders by score, and then the earlier index first, so that ties fall the same everywhere."""
    cdef int32_t bits
    memcpy(&bits, &score, sizeof(bits))
    bits ^= (bits >> 31) & 0x7FFFFFFF  # a negative float's magnitude counts the other way
    return <int64_t>(<uint64_t><uint32_t>bits << 32 | <uint32_t>~index)


cdef inline int index_in(int64_t key) noexcept nogil:
    return ~<int32_t>key


cdef inline float score_in(int64_t key) noexcept nogil:
    cdef int32_t bits = key >> 32
    cdef float score
    bits ^= (bits >> 31) & 0x7FFFFFFF
    memcpy(&score, &bits, sizeof(bits))
    return score
