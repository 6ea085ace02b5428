"""Dense numbers for keys."""

cimport cython
from libc.string cimport memset

from stsg._memory cimport resize_table


@cython.final
cdef class KeyIndex:
    def __cinit__(self, expected=0):
        """It starts with room for the keys `expected`, and grows as it must."""
        bits = max(4, int(expected / 0.7).bit_length())
        self.shift = 64 - bits
        with nogil:
            resize_table(self.entries, <size_t>1 << (64 - self.shift))

    cdef int32_t number(self, Key key) except -1 nogil:
        if 10 * <size_t>self.count > 7 * self.entries.size():
            self._grow()
        cdef uint64_t high = <uint64_t>(key >> 64), at = high >> self.shift
        cdef uint32_t low = <uint32_t>(key >> 32)
        while self.entries[at].number:
            if self.entries[at].high == high and self.entries[at].low == low:
                return self.entries[at].number - 1
            at = (at + 1) & (self.entries.size() - 1)
        self.count += 1
        self.entries[at] = Entry(high, low, self.count)
        return self.count - 1

    cdef void clear(self) noexcept nogil:
        memset(self.entries.data(), 0, self.entries.size() * sizeof(Entry))
        self.count = 0

    cdef int _grow(self) except -1 nogil:
        if self.shift == 33:
            raise MemoryError("too many distinct keys")
        cdef vector[Entry] entries
        cdef Entry entry
        cdef uint64_t at
        resize_table(entries, 2 * self.entries.size())
        self.shift -= 1
        for entry in self.entries:
            if entry.number:
                at = entry.high >> self.shift
                while entries[at].number:
                    at = (at + 1) & (entries.size() - 1)
                entries[at] = entry
        self.entries.swap(entries)
        return 0
