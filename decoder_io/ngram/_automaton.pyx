"""Builds the automaton that _automaton.pxd describes, and scores sentences with it."""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np

from corpora.errors import StsgError

from stsg._keys cimport prefetch

cdef enum:
    AHEAD = 8  # n-grams between a prefetch and its use


cdef inline void expect(const Table* lm, uint32_t prefix, uint32_t word) noexcept nogil:
    """Starts to fetch what adding this n-gram will read."""
    cdef uint32_t suffix = lm.ngrams[prefix].suffix
    prefetch(&lm.ngrams[home_of(lm, prefix, word)])
    prefetch(&lm.ngrams[suffix])
    prefetch(&lm.ngrams[home_of(lm, suffix, word)])


cdef class Automaton:
    @staticmethod
    def stored(slots, words):
        """From another automaton's `slots`, and the size of its vocabulary."""
        cdef Automaton automaton = Automaton.__new__(Automaton)
        automaton.attach(slots, words)
        return automaton

    cdef int attach(self, slots, uint32_t words) except -1:
        cdef uint8_t[::1] data = slots
        if data.shape[0] % sizeof(Ngram) or data.shape[0] // sizeof(Ngram) <= 1 + words:
            raise StsgError("the language model's table does not fit its vocabulary")
        self.slots = slots
        self.table = Table(<Ngram*>&data[0], 1 + words, data.shape[0] // sizeof(Ngram))
        return 0

    def __init__(self, model):
        cdef const int32_t[::1] prefix = model.prefix, word = model.word
        cdef const float[::1] log_prob = model.log_prob, backoff = model.backoff
        cdef Py_ssize_t i, words = len(model.words), count = len(word)
        cdef Py_ssize_t first_longest = model.order_start[model.order - 1]
        cdef Py_ssize_t capacity = (count - words) * 5 // 4 + 16
        cdef vector[uint32_t] slot_of = vector[uint32_t](count)
        cdef uint32_t slot = 0
        cdef Ngram* ngram
        while slot == 0:
            if words + capacity >= 2**31:
                raise StsgError("the language model has over a billion n-grams; prune it")
            self.attach(np.zeros((1 + words + capacity) * sizeof(Ngram), np.uint8), words)
            self.room = capacity * 5 // 6
            self.table.ngrams[0].flags = IS_CONTEXT
            with nogil:
                for i in range(count):
                    if i < words:
                        slot = 1 + i
                        self.table.ngrams[slot] = Ngram(0, i, 0, 0, 0, 0, 1, 0)
                    else:
                        if i + 2 * AHEAD < count:
                            prefetch(&self.table.ngrams[slot_of[prefix[i + 2 * AHEAD]]])
                            expect(&self.table, slot_of[prefix[i + AHEAD]], word[i + AHEAD])
                        slot = self.add(slot_of[prefix[i]], word[i])
                        if slot == 0:  # the suffixes that a pruned model lacks filled the table
                            break
                    slot_of[i] = slot
                    ngram = &self.table.ngrams[slot]
                    ngram.log_prob = log_prob[i]
                    if i < first_longest and backoff[i] != 0:
                        ngram.backoff = backoff[i]
                        ngram.flags |= IS_CONTEXT
            capacity *= 2

    cdef uint32_t add(self, uint32_t prefix, uint32_t word) noexcept nogil:
        """The n-gram's slot, or 0 if there is no room. A new one has its backed-off probability."""
        if prefix == 0:
            return 1 + word
        cdef Ngram* ngrams = self.table.ngrams
        if ngrams[prefix].followers & follower_bit(word):
            slot = probe(&self.table, prefix, word)
            if ngrams[slot].length:
                return slot
        cdef uint32_t suffix = self.add(ngrams[prefix].suffix, word)
        if suffix == 0 or self.room == 0:
            return 0
        self.room -= 1
        slot = probe(&self.table, prefix, word)
        cdef float log_prob = ngrams[prefix].backoff + ngrams[suffix].log_prob
        ngrams[slot] = Ngram(prefix, word, suffix, log_prob, 0, 0, ngrams[prefix].length + 1, 0)
        ngrams[prefix].followers |= follower_bit(word)
        ngrams[prefix].flags |= IS_CONTEXT
        ngrams[suffix].flags |= IS_SUFFIX
        return slot

    def log_probs(self, const int64_t[::1] start, const int32_t[::1] word):
        """Each sentence's log-probability, its end included."""
        result = np.zeros(len(start) - 1)
        cdef double[::1] total = result
        cdef Py_ssize_t sentence, i
        cdef Boundary text
        with nogil:
            for sentence in range(total.shape[0]):
                text = sentence_start(&self.table)
                for i in range(start[sentence], start[sentence + 1]):
                    total[sentence] += append_word(&self.table, &text, word[i])
                total[sentence] += append_word(&self.table, &text, END)
        return result
