"""The strings of sticks, or of candidates for them."""

cimport cython

from stsg.adaptor._yields cimport NONE, ROOT, find_slot

import numpy as np


cdef inline int check_span(const int64_t* span, Py_ssize_t tokens) except -1 nogil:
    if span[0] < 0 or not 0 <= span[1] < span[2] <= tokens:
        raise ValueError("a span needs an adaptor and some of the tokens")
    return 0


def copy_runs(const int32_t[::1] tokens not None, const int64_t[:] first not None,
              const int64_t[::1] start not None):
    """New tokens, in which those from `start[i]` to `start[i + 1]` come from `first[i]` on."""
    cdef int32_t[::1] copied = np.empty(start[first.shape[0]], np.int32)
    cdef Py_ssize_t run, place
    for run in range(first.shape[0]):
        for place in range(start[run + 1] - start[run]):
            copied[start[run] + place] = tokens[first[run] + place]
    return np.asarray(copied)


@cython.final
cdef class Strings:
    def __cinit__(self):
        self.yields = Yields()
        self.first_token.push_back(0)

    def __len__(self):
        return self.yields.entries.size()

    def add(self, const int32_t[::1] tokens not None, const int64_t[:, ::1] spans not None):
        """The number of the string in each span of the tokens, a row of (adaptor, start, end)."""
        cdef int32_t[::1] numbers = np.empty(spans.shape[0], np.int32)
        cdef Py_ssize_t row
        with nogil:
            for row in range(spans.shape[0]):
                check_span(&spans[row, 0], tokens.shape[0])
                numbers[row] = self.add_one(
                    spans[row, 0], &tokens[spans[row, 1]], spans[row, 2] - spans[row, 1]
                )
        return np.asarray(numbers)

    def has(self, const int32_t[::1] tokens not None, const int64_t[:, ::1] spans not None):
        """For each such span, whether its string was added."""
        cdef unsigned char[::1] found = np.zeros(spans.shape[0], np.uint8)
        cdef Py_ssize_t row, place
        cdef int32_t node, entry
        for row in range(spans.shape[0]):
            check_span(&spans[row, 0], tokens.shape[0])
            node = ROOT
            for place in range(spans[row, 1], spans[row, 2]):
                node = find_slot(self.yields, node, tokens[place])[0]
                if node == ROOT:  # which has no entries
                    break
            entry = self.yields.nodes[node].entry
            while entry != NONE:
                found[row] |= self.yields.entries[entry].adaptor == spans[row, 0]
                entry = self.yields.entries[entry].next
        return np.asarray(found).view(bool)

    def weigh(self, const double[::1] weights not None):
        """Replace all weights."""
        cdef Py_ssize_t number
        if len(weights) != len(self):
            raise ValueError("each string needs a weight")
        for number in range(len(weights)):
            self.yields.entries[number].weight = weights[number]

    def to_arrays(self):
        """Each string's adaptor, its first token (and the last one's end), and all tokens."""
        cdef Py_ssize_t place, size = len(self)
        cdef int32_t[::1] adaptor = np.empty(size, np.int32)
        cdef int64_t[::1] start = np.zeros(size + 1, np.int64)
        cdef int32_t[::1] tokens = np.empty(self.tokens.size(), np.int32)
        for place in range(size):
            adaptor[place] = self.yields.entries[place].adaptor
            start[place + 1] = self.first_token[place + 1]
        for place in range(len(tokens)):
            tokens[place] = self.tokens[place]
        return np.asarray(adaptor), np.asarray(start), np.asarray(tokens)

    cdef int32_t add_one(self, int adaptor, const int32_t* tokens, int length) except -1 nogil:
        cdef size_t number = self.yields.entry(adaptor, tokens, length)
        self.yields.entries[number].weight = 1
        if number + 1 == self.first_token.size():  # the string is new
            self.tokens.insert(self.tokens.end(), tokens, tokens + length)
            self.first_token.push_back(self.tokens.size())
        return number

    cdef int read_stick(self, Chart chart, int32_t stick) except -1 nogil:
        cdef int64_t first = self.first_token[stick]
        cdef int number
        chart.read(
            self.tokens.data() + first, self.first_token[stick + 1] - first,
            self.yields.entries[stick].adaptor + 1, self.yields
        )
        for number in range(chart.match_count):
            if chart.matches[number].entry >= stick:
                chart.matches[number].weight = 0
        return 0
