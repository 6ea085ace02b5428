# A fixed sparse table of one number for each (given word, other word). Absent pairs read as 0.
# The hash is perfect, so a look-up has no branch to mispredict, and look-ups overlap.

from libc.stdint cimport int32_t, uint16_t, uint64_t
from libcpp.vector cimport vector

cdef struct Cell:
    uint64_t key  # 0 if empty
    double value

cdef struct Cells:
    const Cell* cells
    const uint16_t* displacements  # one for each bucket of keys, chosen so that none collide
    int cell_shift  # these leave as many of a hash's top bits as number the cells, and the buckets
    int bucket_shift


cdef class WordPairs:
    cdef vector[Cell] storage
    cdef vector[uint16_t] displacements
    cdef Cells table
    cdef tuple columns  # that it was made from

    cdef bint _place(self, const uint64_t[::1] keys, const double[:] value, int bits) except -1


cdef inline uint64_t pair_key(int32_t given, int32_t word) noexcept nogil:
    """Distinct for each pair, and never 0: the factor is odd, and only stirs the top bits."""
    return (((<uint64_t>given + 1) << 32) + <uint64_t>word) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t cell_of(const Cells* table, uint64_t key, uint64_t moved) noexcept nogil:
    """Each displacement gives a different hash function."""
    return ((key ^ (moved * 0xD1342543DE82EF95ULL)) * 0xBF58476D1CE4E5B9ULL) >> table.cell_shift


cdef inline double value_of(const Cells* table, int32_t given, int32_t word) noexcept nogil:
    cdef uint64_t key = pair_key(given, word)
    cdef const Cell* cell = &table.cells[
        cell_of(table, key, table.displacements[key >> table.bucket_shift])
    ]
    cdef double[2] choice = [0, cell.value]  # indexed, since a conditional would branch
    return choice[cell.key == key]
