"""A quick test that spares every rule that can match some input, and few others.

Between its variables, a source side that matches is a stretch of the input's own tokens. So the
input's n-grams go into a Bloom filter, and each side's are looked up there.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

import numpy as np

from stsg.synchronous._compose cimport CLOSE, KIND_BITS, OPEN, VARIABLE, WORD, token

cdef enum:
    KIND_MASK = (1 << KIND_BITS) - 1
    LONGEST = 8  # n-gram
    BITS_A_TOKEN = 16
    FEWEST_BITS = 1 << 22  # so many stay in the cache, and let few rules pass by chance
    ONE_WORD = 3  # tokens: a preterminal's brackets, and its word


cdef inline uint64_t extended(uint64_t key, int32_t next) noexcept nogil:
    """The key of the last LONGEST tokens: earlier ones have been shifted out."""
    cdef uint64_t mixed = (next + 1) * 0x9E3779B97F4A7C15ULL
    return (key << 64 // LONGEST) + (mixed ^ mixed >> 32)


@cython.final
cdef class Sieve:
    """For an input's words, numbered as in the rules. With its nodes' labels and sizes too,
    fragments must also match its brackets. Threads may share it."""

    cdef bint by_brackets
    cdef vector[uint8_t] marks
    cdef int shift  # from a key to a bit of those

    def __init__(
        self, const int32_t[::1] word, const int32_t[::1] label=None, const int32_t[::1] size=None
    ):
        cdef vector[int32_t] tokens
        cdef vector[Py_ssize_t] open_until
        cdef Py_ssize_t at, first
        cdef uint64_t key, bit
        self.by_brackets = label is not None
        for at in range(word.shape[0]):
            if self.by_brackets:
                tokens.push_back(token(label[at], OPEN))
                open_until.push_back(at + size[at])
            if word[at] >= 0:
                tokens.push_back(token(word[at], WORD))
            while not open_until.empty() and open_until.back() == at + 1:
                tokens.push_back(CLOSE)
                open_until.pop_back()
        self.shift = 64 - int(max(BITS_A_TOKEN * tokens.size(), FEWEST_BITS)).bit_length()
        self.marks.resize(<size_t>1 << (61 - self.shift))
        with nogil:
            for first in range(<Py_ssize_t>tokens.size()):
                key = 0
                for at in range(first, min(first + LONGEST, <Py_ssize_t>tokens.size())):
                    key = extended(key, tokens[at])
                    bit = self.bit_of(key)
                    self.marks[bit >> 3] |= 1 << (bit & 7)

    def passing(self, const int64_t[::1] start, const int32_t[::1] sources):
        """The indices, ascending, of the sides that may match. They are in a fragment's tokens."""
        cdef uint8_t[::1] passes = np.empty(len(start) - 1, np.uint8)
        cdef Py_ssize_t rule, length
        cdef const int32_t* side
        with nogil:
            for rule in range(passes.shape[0]):
                side, length = &sources[start[rule]], start[rule + 1] - start[rule]
                # A decoder tries a word's rules under other tags too.
                if self.by_brackets and length != ONE_WORD:
                    passes[rule] = self.has_brackets(side, length)
                else:
                    passes[rule] = self.by_brackets or self.has_words(side, length)
        return np.flatnonzero(passes.base.view(np.bool_))

    cdef inline uint64_t bit_of(self, uint64_t key) noexcept nogil:
        return (key ^ key >> 29) * 0xBF58476D1CE4E5B9ULL >> self.shift

    cdef inline int has(self, uint64_t key) noexcept nogil:
        cdef uint64_t bit = self.bit_of(key)
        return self.marks[bit >> 3] >> (bit & 7) & 1

    cdef bint has_brackets(self, const int32_t* side, int length) noexcept nogil:
        """Where a variable stands, the input opens a node of its label."""
        cdef uint64_t key = 0
        cdef int at, is_variable, found = 1
        for at in range(length):
            is_variable = side[at] & KIND_MASK == VARIABLE
            key = extended(key, side[at] + is_variable * (<int>OPEN - <int>VARIABLE))
            found &= self.has(key)
            key *= not is_variable
        return found

    cdef bint has_words(self, const int32_t* side, int length) noexcept nogil:
        cdef uint64_t key = 0
        cdef int at
        for at in range(length):
            if side[at] & KIND_MASK == WORD:
                key = extended(key, side[at])
                if not self.has(key):
                    return False
            key *= side[at] & KIND_MASK != VARIABLE
        return True
