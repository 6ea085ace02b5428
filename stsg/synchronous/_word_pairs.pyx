"""Sparse word translation tables, by hash and displace (Belazzougui et al. 2009)."""

import numpy as np

from stsg._memory cimport resize_table


cdef class WordPairs:
    def __init__(self, const int32_t[:] given, const int32_t[:] word, const double[:] value):
        if not len(given) == len(word) == len(value):
            raise ValueError("the columns differ in length")
        cdef uint64_t[::1] keys = np.empty(len(given), np.uint64)
        cdef Py_ssize_t i
        for i in range(len(given)):
            keys[i] = pair_key(given[i], word[i])
        if not np.diff(np.sort(keys)).all():
            raise ValueError("a pair of words occurs twice")
        cdef int bits = max(3, (<object>(len(given) * 5 // 4)).bit_length())
        while not self._place(keys, value, bits):
            bits += 1
        self.columns = np.asarray(given), np.asarray(word), np.asarray(value)

    def __getitem__(self, pair):
        return value_of(&self.table, pair[0], pair[1])

    def __reduce__(self):
        """To be sent to a cluster's workers."""
        return WordPairs, self.columns

    cdef bint _place(self, const uint64_t[::1] keys, const double[:] value, int bits) except -1:
        """For each bucket, try displacements until all its keys land in empty cells."""
        self.storage.clear()
        resize_table(self.storage, 1ULL << bits)
        self.buckets.assign(1ULL << (bits - 2), Bucket(0, 0))
        self.table = Cells(self.storage.data(), self.buckets.data(), 64 - bits, 66 - bits)
        buckets = (np.asarray(keys) >> self.table.bucket_shift).astype(np.intp)
        sizes = np.bincount(buckets)[buckets]
        cdef const Py_ssize_t[::1] bucket = buckets, size = sizes
        cdef const Py_ssize_t[::1] order = np.lexsort((buckets, -sizes))  # the hardest first
        cdef Py_ssize_t first = 0, placed, item, count
        cdef uint64_t moved
        cdef Cell* cell
        with nogil:
            while first < order.shape[0]:
                count = size[order[first]]
                for moved in range(1 << 16):
                    placed = 0
                    while placed < count:
                        item = order[first + placed]
                        cell = &self.storage[cell_of(&self.table, keys[item], moved)]
                        if cell.key:
                            break
                        cell[0] = Cell(keys[item], value[item])
                        placed += 1
                    if placed == count:
                        break
                    for item in range(first, first + placed):
                        self.storage[cell_of(&self.table, keys[order[item]], moved)].key = 0
                else:
                    return False
                self.buckets[bucket[order[first]]].displacement = moved
                for item in range(first, first + count):
                    self.buckets[bucket[order[first]]].marks |= 1 << mark_of(keys[order[item]])
                first += count
        return True
