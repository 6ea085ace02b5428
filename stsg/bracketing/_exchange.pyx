"""The exchange algorithm for word classes (Kneser and Ney 1993; Martin, Liermann and Ney 1998).

Up to a constant, a class bigram model gives a text the log-likelihood

    Σ f(N(c, d)) − 2 Σ f(N(c)),  where f(n) = n log n,

and N counts the bigrams and unigrams of classes. Each word in turn is taken out of its class and
put into the one that makes this greatest. Only the counts of the classes that stand next to the
word change, so a rare word is cheap to move.
"""

cimport cython
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    TABULATED = 1 << 16  # f is looked up below this

# A move must gain this much, so that rounding never decides one.
cdef double LEAST_GAIN = 1e-6


@cython.final
cdef class _Neighbours:
    """The words on one side of each word, and the counts of class bigrams as seen from there."""

    # A sparse matrix: how often each other word stands on this side of a word.
    cdef const int64_t[::1] start, count
    cdef const int32_t[::1] word
    cdef int64_t[:, ::1] bigrams  # by the neighbour's class, then the word's own
    # Of the word being moved: its neighbours' count in each class, and where that is not 0.
    cdef int64_t[::1] by_class
    cdef vector[int32_t] classes

    def __init__(self, matrix, bigrams):
        self.start, self.count = matrix.indptr.astype(np.int64), matrix.data
        self.word = matrix.indices.astype(np.int32, copy=False)
        self.bigrams = np.array(bigrams, order="C")
        self.by_class = np.zeros(len(bigrams), np.int64)
        self.classes.reserve(len(bigrams))

    cdef void gather(self, int word, const int32_t* class_of) noexcept nogil:
        cdef int64_t at
        cdef int32_t other
        for other in self.classes:
            self.by_class[other] = 0
        self.classes.clear()
        for at in range(self.start[word], self.start[word + 1]):
            if self.word[at] != word:
                other = class_of[self.word[at]]
                if not self.by_class[other]:
                    self.classes.push_back(other)
                self.by_class[other] += self.count[at]

    cdef void add(self, int own, int sign, _Neighbours opposite) noexcept nogil:
        cdef int32_t other
        for other in self.classes:
            self.bigrams[other, own] += sign * self.by_class[other]
            opposite.bigrams[own, other] += sign * self.by_class[other]


@cython.final
cdef class Exchange:
    """Improves `class_of` in place.

    `bigrams` is a sparse matrix of counts, by word and next word. Its last word is the boundary
    between sentences, which stays alone in the class numbered `classes`.
    """

    cdef int classes
    cdef int32_t[::1] class_of
    cdef const int64_t[::1] occurrences, repeats  # by word; a repeat is the word after itself
    cdef int64_t[::1] unigrams  # by class
    cdef _Neighbours before, after
    cdef double[::1] gain  # by class, for the word being moved
    cdef double[::1] f_table

    def __init__(self, bigrams, class_of, int classes):
        self.classes, self.class_of = classes, class_of
        self.occurrences, self.repeats = bigrams.sum(1), bigrams.diagonal()
        entries, by_class = bigrams.tocoo(), np.zeros((classes + 1, classes + 1), np.int64)
        np.add.at(by_class, (class_of[entries.row], class_of[entries.col]), entries.data)
        self.unigrams = by_class.sum(1)
        self.before = _Neighbours(bigrams.tocsc(), by_class)
        self.after = _Neighbours(bigrams.tocsr(), by_class.T)
        self.gain = np.zeros(classes)
        self.f_table = np.zeros(TABULATED)
        cdef int n
        for n in range(1, TABULATED):
            self.f_table[n] = n * log(n)

    def visit(self, const int64_t[::1] words):
        """Give each of these words its best class. Returns the gain in log-likelihood."""
        cdef Py_ssize_t at
        cdef int word, old, best, other
        cdef double gained = 0
        with nogil:
            for at in range(words.shape[0]):
                word = words[at]
                best = old = self.class_of[word]
                self.before.gather(word, &self.class_of[0])
                self.after.gather(word, &self.class_of[0])
                self.add(word, old, -1)
                self.weigh_classes(word)
                for other in range(self.classes):
                    if self.gain[other] > self.gain[best] + LEAST_GAIN:
                        best = other
                gained += self.gain[best] - self.gain[old]
                self.add(word, best, 1)
                self.class_of[word] = best
        return gained

    cdef void add(self, int word, int own, int sign) noexcept nogil:
        self.before.add(own, sign, self.after)
        self.after.add(own, sign, self.before)
        self.before.bigrams[own, own] += sign * self.repeats[word]
        self.after.bigrams[own, own] += sign * self.repeats[word]
        self.unigrams[own] += sign * self.occurrences[word]

    cdef void weigh_classes(self, int word) noexcept nogil:
        cdef int own
        cdef int64_t within, before, after
        for own in range(self.classes):
            self.gain[own] = -2 * self.growth(self.unigrams[own], self.occurrences[word])
            # N(own, own) grows from both sides at once, but `weigh_side` takes each by itself.
            within = self.before.bigrams[own, own]
            before, after = self.before.by_class[own], self.after.by_class[own]
            if self.repeats[word] or (before and after):
                self.gain[own] += (
                    self.growth(within, before + after + self.repeats[word])
                    - self.growth(within, before)
                    - self.growth(within, after)
                )
        self.weigh_side(self.before)
        self.weigh_side(self.after)

    cdef void weigh_side(self, _Neighbours side) noexcept nogil:
        cdef int32_t other, own
        cdef int64_t more
        cdef const int64_t* row
        cdef double* gain = &self.gain[0]
        for other in side.classes:
            row, more = &side.bigrams[other, 0], side.by_class[other]
            for own in range(self.classes):
                gain[own] += self.growth(row[own], more)

    cdef inline double growth(self, int64_t count, int64_t more) noexcept nogil:
        return self.f(count + more) - self.f(count)

    cdef inline double f(self, int64_t n) noexcept nogil:
        return self.f_table[n] if n < TABULATED else n * log(n)
