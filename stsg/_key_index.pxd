# Numbers keys from 0 in the order first seen. Keys are equal if their top 96 bits are.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from stsg._keys cimport Key, prefetch

cdef struct Entry:
    uint64_t high  # the key's top 64 bits
    uint32_t low  # its next 32
    int32_t number  # plus 1, so that 0 marks an empty entry


cdef class KeyIndex:
    cdef vector[Entry] entries  # linear probing, at most 70% full
    cdef int shift  # a key's first place is `high >> shift`
    cdef int32_t count  # of keys, and so the next number

    cdef int32_t number(self, Key key) except -1 nogil
    cdef void clear(self) noexcept nogil
    cdef int _grow(self) except -1 nogil


cdef inline void prefetch_key(KeyIndex index, Key key) noexcept nogil:
    prefetch(index.entries.data() + (<uint64_t>(key >> 64) >> index.shift))
