"""What a rule has in common with others: its words, word pairs, neighbours and shape."""

from libc.math cimport floor, log2
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

import numpy as np

from stsg._random cimport scramble
from stsg._vectors cimport drain
from stsg.synchronous._compose cimport KIND_BITS, VARIABLE, WORD

cdef enum Trait:
    WHOLE_RULE
    STRING_WORD
    STRING_WORD_UNDER_ROOT
    UNLINKED_STRING_WORD
    UNLINKED_TREE_WORD
    UNLINKED_TAG
    WORD_PAIR
    TAG_AND_WORD
    NEIGHBOURS
    REORDERING
    SIZE
    GROWTH
    COUNTS

cdef enum:
    KIND = (1 << KIND_BITS) - 1
    MOST_WORD_PAIRS = 100  # a minimal rule can be a whole sentence
    LONG_SIDE = 6

cdef struct Rule:
    const int32_t* fragment
    const int32_t* string
    const int32_t* links
    int64_t fragment_length
    int64_t string_length
    int64_t link_count


cdef class _Lister:
    cdef vector[int32_t] slots
    cdef int shift
    cdef vector[int32_t] words, variables  # places in the fragment
    cdef vector[uint8_t] leaf_linked, string_linked

    cdef int add(self, Trait trait, int64_t a, int64_t b=0, int64_t c=0) except -1 nogil:
        cdef uint64_t key = scramble(scramble(scramble(scramble(trait) + a) + b) + c)
        self.slots.push_back(key >> self.shift)
        return 0

    cdef int add_rule(self, const Rule* rule, double count, double tree_count) except -1 nogil:
        cdef int64_t at
        self.leaf_linked.assign(rule.fragment_length, False)
        self.string_linked.assign(rule.string_length, False)
        for at in range(rule.link_count):
            self.leaf_linked[rule.links[at] >> 16] = True
            self.string_linked[rule.links[at] & 0xFFFF] = True
        self.add(WHOLE_RULE, hashed(rule.fragment, rule.fragment_length),
                 hashed(rule.string, rule.string_length))
        self.add(COUNTS, <int64_t>floor(1.5 * log2(count)), <int64_t>floor(log2(tree_count)))
        self.add_fragment(rule)
        self.add_string_words(rule)
        return self.add_order(rule)

    cdef int add_fragment(self, const Rule* rule) except -1 nogil:
        cdef int at
        self.words.clear()
        self.variables.clear()
        for at in range(rule.fragment_length):
            if rule.fragment[at] & KIND == VARIABLE:
                self.variables.push_back(at)
            elif rule.fragment[at] & KIND == WORD:
                if not self.leaf_linked[self.words.size() + self.variables.size()]:
                    self.add(UNLINKED_TREE_WORD, rule.fragment[at])
                    self.add(UNLINKED_TAG, rule.fragment[at - 1])
                self.words.push_back(at)
        return 0

    cdef int add_string_words(self, const Rule* rule) except -1 nogil:
        cdef int64_t variables = self.variables.size(), tree_words = self.words.size()
        cdef int64_t string_words = rule.string_length - variables, position
        cdef int32_t word, at
        self.add(SIZE, variables, min(tree_words, LONG_SIDE), min(string_words, LONG_SIDE))
        self.add(GROWTH, rule.fragment[0], max(-2, min(2, string_words - tree_words)))
        for position in range(rule.string_length):
            word = rule.string[position]
            if word < 0:
                continue
            self.add(STRING_WORD, word)
            self.add(STRING_WORD_UNDER_ROOT, rule.fragment[0], word)
            if not self.string_linked[position]:
                self.add(UNLINKED_STRING_WORD, word)
            if tree_words * string_words <= MOST_WORD_PAIRS:
                for at in self.words:
                    self.add(WORD_PAIR, rule.fragment[at], word)
                    self.add(TAG_AND_WORD, rule.fragment[at - 1], word)
        return 0

    cdef int add_order(self, const Rule* rule) except -1 nogil:
        """A variable stands for its label."""
        cdef int64_t position, swaps = 0
        cdef int32_t symbol, name, previous_name = 0, last_variable = -1
        cdef bint swapped
        for position in range(rule.string_length):
            name = symbol = rule.string[position]
            swapped = symbol < 0 and ~symbol < last_variable
            swaps += swapped
            if symbol < 0:
                name, last_variable = ~rule.fragment[self.variables[~symbol]], ~symbol
            if position:
                self.add(NEIGHBOURS, previous_name, name, swapped)
            previous_name = name
        return self.add(REORDERING, rule.fragment[0], self.variables.size(), swaps)


cdef uint64_t hashed(const int32_t* symbols, int64_t length) noexcept nogil:
    cdef uint64_t key = 1
    cdef int64_t at
    for at in range(length):
        key = scramble(key + symbols[at])
    return key


def rule_traits(table, int bits):
    """Each rule's traits, hashed to numbers of `bits` bits, as starts and items."""
    cdef const int64_t[::1] fragment_start = table.fragment_start, string_start = table.string_start
    cdef const int64_t[::1] links_start = table.links_start
    cdef const int32_t[::1] fragment = table.fragment, string = table.string
    cdef const int32_t[::1] links = np.append(table.links, np.int32(0))  # never empty
    cdef const float[::1] count = table.count, tree_count = table.tree_count
    cdef int64_t[::1] start = np.zeros(len(table) + 1, np.int64)
    cdef _Lister lister = _Lister()
    cdef Py_ssize_t index
    cdef Rule rule
    lister.shift = 64 - bits
    with nogil:
        for index in range(count.shape[0]):
            rule = Rule(
                &fragment[fragment_start[index]],
                &string[string_start[index]],
                &links[links_start[index]],
                fragment_start[index + 1] - fragment_start[index],
                string_start[index + 1] - string_start[index],
                links_start[index + 1] - links_start[index],
            )
            lister.add_rule(&rule, count[index], tree_count[index])
            start[index + 1] = lister.slots.size()
    return np.asarray(start), drain(lister.slots)
