# A fixed sparse table of one number for each (given word, other word). Absent pairs read as 0.
# The hash is perfect, so a look-up has no branch to mispredict, and look-ups overlap.

from libc.stdint cimport int32_t, uint16_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

cdef struct Cell:
    uint64_t key  # 0 if empty
    double value

cdef struct Bucket:  # of the few keys with the same top bits
    uint16_t displacement  # chosen so that none of them collides with any key
    uint16_t marks  # a bit for each; most absent keys lack theirs, and so fetch no cell from memory

cdef struct Cells:
    const Cell* cells
    const Bucket* buckets
    int cell_shift  # these leave as many of a hash's top bits as number the cells, and the buckets
    int bucket_shift


cdef class WordPairs:
    cdef vector[Cell] storage
    cdef vector[Bucket] buckets
    cdef Cells table
    cdef tuple columns  # that it was made from

    cdef bint _place(self, const uint64_t[::1] keys, const double[:] value, int bits) except -1


cdef inline uint64_t word_key(uint64_t word) noexcept nogil:
    """The factor is odd, so it only stirs the top bits."""
    return word * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t given_key(int32_t given) noexcept nogil:
    return word_key((<uint64_t>given + 1) << 32)


cdef inline uint64_t pair_key(int32_t given, int32_t word) noexcept nogil:
    """Distinct for each pair, and never 0. It is a sum, so loops can keep either half."""
    return given_key(given) + word_key(word)


cdef inline uint64_t cell_of(const Cells* table, uint64_t key, uint64_t moved) noexcept nogil:
    """Each displacement gives a different hash function."""
    return ((key ^ (moved * 0xD1342543DE82EF95ULL)) * 0xBF58476D1CE4E5B9ULL) >> table.cell_shift


cdef inline int mark_of(uint64_t key) noexcept nogil:
    """Bits that depend on both words, and lie below any bucket's."""
    return key >> 32 & 15


cdef inline double value_at(const Cells* table, uint64_t key) noexcept nogil:
    cdef Bucket bucket = table.buckets[key >> table.bucket_shift]
    cdef uint64_t if_marked = -<uint64_t>(bucket.marks >> mark_of(key) & 1)  # all ones, or zero
    cdef const Cell* cell = &table.cells[cell_of(table, key, bucket.displacement) & if_marked]
    cdef uint64_t bits  # masked as an integer, since a conditional would branch
    cdef double value
    memcpy(&bits, &cell.value, sizeof(bits))
    bits &= -<uint64_t>(cell.key == key)
    memcpy(&value, &bits, sizeof(bits))
    return value


cdef inline double value_of(const Cells* table, int32_t given, int32_t word) noexcept nogil:
    return value_at(table, pair_key(given, word))
