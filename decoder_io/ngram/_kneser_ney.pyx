"""The passes over a text and its n-grams that estimate.py makes."""

cimport cython
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from decoder_io.ngram._automaton cimport BEGIN, END, UNKNOWN
from stsg._keys cimport prefetch

import numpy as np

cdef enum:
    AHEAD = 24  # how far ahead of a random access its memory is asked for


def marked_tokens(const int64_t[::1] start, const int32_t[::1] word, const int32_t[::1] new_id):
    """The text as one sequence, with each sentence between <s> and </s>.

    A text may come with its markers. Anywhere but at its sentence's edge, one is unknown.
    """
    cdef int32_t[::1] tokens = np.empty(len(word) + 2 * (len(start) - 1), np.int32)
    cdef int64_t sentence, first, end, at, count = 0
    with nogil:
        for sentence in range(start.shape[0] - 1):
            first, end = start[sentence], start[sentence + 1]
            first += first < end and new_id[word[first]] == BEGIN
            end -= first < end and new_id[word[end - 1]] == END
            tokens[count] = BEGIN
            for at in range(first, end):
                count += 1
                tokens[count] = new_id[word[at]] if new_id[word[at]] > END else UNKNOWN
            tokens[count + 1] = END
            count += 2
    return np.asarray(tokens)[:count]


@cython.final
cdef class Occurrences:
    """Where a text's n-grams begin, sorted by n-gram, for one n after another.

    An n-gram's index counts all shorter ones first, so a word's is its id. Each step sorts the
    occurrences of an n-gram by the word that follows, as a radix sort would.
    """

    cdef const int32_t[::1] tokens
    cdef uint32_t[::1] places
    cdef int32_t[::1] following  # by place: the word that `sort` found
    cdef int32_t[::1] ngram_at  # by position in the text
    cdef int length  # of the n-grams
    cdef int first, end  # their indices

    def __init__(self, const int32_t[::1] tokens, const int32_t[::1] count):
        """`count` has the occurrences of each word."""
        cdef int64_t[::1] free = np.cumsum(count, dtype=np.int64) - count
        cdef Py_ssize_t at
        self.tokens, self.length, self.first, self.end = tokens, 1, 0, len(count)
        self.places = np.empty(len(tokens), np.uint32)
        self.following, self.ngram_at = np.empty(len(tokens), np.int32), np.array(tokens)
        with nogil:
            for at in range(tokens.shape[0]):
                self.places[free[tokens[at]]] = at
                free[tokens[at]] += 1

    def sort(self, const int32_t[::1] word, const int32_t[::1] count):
        """Sorts by the next word too, and returns how many longer n-grams there are."""
        cdef vector[uint64_t] keys  # the next word, and below it a position
        cdef Py_ssize_t ngram, i, read = 0, kept = 0, longer = 0, last = self.places.shape[0] - 1
        with nogil:
            for ngram in range(self.first, self.end):
                keys.resize(0 if word[ngram] == END else count[ngram])
                for i in range(<Py_ssize_t>keys.size()):
                    prefetch(&self.tokens[self.places[min(read + i + AHEAD, last)]] + self.length)
                    keys[i] = self.places[read + i]
                    keys[i] |= <uint64_t>self.tokens[keys[i] + self.length] << 32
                read += count[ngram]
                sort(keys.begin(), keys.end())
                for i in range(<Py_ssize_t>keys.size()):
                    self.places[kept], self.following[kept] = <uint32_t>keys[i], keys[i] >> 32
                    longer += i == 0 or keys[i] >> 32 != keys[i - 1] >> 32
                    kept += 1
        return longer

    def extend(
        self, int32_t[::1] prefix, int32_t[::1] word, int32_t[::1] suffix, int32_t[::1] count
    ):
        """Fills in those longer n-grams, which end the arrays, and goes on to them."""
        cdef Py_ssize_t ngram, i, at = 0, new = self.end - 1, last = self.places.shape[0] - 1
        with nogil:
            for ngram in range(self.first, self.end):
                for i in range(0 if word[ngram] == END else count[ngram]):
                    prefetch(&self.ngram_at[self.places[min(at + AHEAD, last)]] + 1)
                    if i == 0 or self.following[at] != self.following[at - 1]:
                        new += 1
                        prefix[new], word[new], count[new] = ngram, self.following[at], 0
                        suffix[new] = self.ngram_at[self.places[at] + 1]
                    count[new] += 1
                    at += 1
            # Below the top order, an n-gram counts the distinct words before it, if any can be.
            # Such counts are negative until they are whole.
            for ngram in range(self.end, new + 1):
                prefetch(&count[suffix[min(ngram + AHEAD, new)]])
                count[suffix[ngram]] = min(count[suffix[ngram]], 0) - 1
            for ngram in range(self.first, self.end):
                count[ngram] = max(count[ngram], -count[ngram])
            self.first, self.end, self.length = self.end, new + 1, self.length + 1
            at = 0
            for ngram in range(self.first, self.end):
                for i in range(at, at + count[ngram]):
                    prefetch(&self.ngram_at[self.places[min(i + AHEAD, last)]])
                    self.ngram_at[self.places[i]] = ngram
                at += count[ngram]


def interpolate(
    const int32_t[::1] prefix,
    const int32_t[::1] suffix,
    const int32_t[::1] count,
    const double[::1] discounts,
    int first_below,
    const double[::1] below,
    float[::1] log_prob,
    float[::1] backoff_below,
):
    """The probabilities of one order's n-grams, from those of the order below, where the first has
    index `first_below`. It also writes their logarithms, which may take the place of `count`, and
    the back-off weights of their contexts. With c the count and D its discount:

        p(w | h) = (c(h w) - D) / c(h ·) + γ(h) p(w | h without its first word)
        γ(h) = Σ D / c(h ·), over the words after h
    """
    cdef double[::1] probs = np.empty(len(count))
    cdef Py_ssize_t i, first, end = 0, size = len(count)
    cdef double total, freed, gamma
    with nogil:
        while end < size:
            first, total, freed = end, 0, 0
            while end < size and prefix[end] == prefix[first]:
                prefetch(&below[suffix[min(end + AHEAD, size - 1)] - first_below])
                total += count[end]
                freed += discounts[min(count[end], 3)]
                end += 1
            gamma = freed / total
            backoff_below[prefix[first] - first_below] = log(gamma)
            for i in range(first, end):
                probs[i] = (count[i] - discounts[min(count[i], 3)]) / total
                probs[i] += gamma * below[suffix[i] - first_below]
                log_prob[i] = log(probs[i])
    return np.asarray(probs)
