"""What a rule has in common with others: its words, word pairs, neighbours and shape.

A trait is a template and up to three numbers. Traits are not listed anywhere: each is hashed to the
slot of its weight (Weinberger et al. 2009), so stored weights hold only while the templates keep
their numbers.
"""

cimport cython
from libc.math cimport floor, log2
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

import numpy as np

from stsg._random cimport scramble
from stsg._vectors cimport drain
from stsg.synchronous._compose cimport KIND_BITS, VARIABLE, WORD

cdef enum Template:
    WHOLE_RULE
    TARGET_WORD
    TARGET_WORD_UNDER_ROOT
    UNLINKED_TARGET_WORD
    UNLINKED_SOURCE_WORD
    UNLINKED_SOURCE_TAG
    WORD_PAIR
    TAG_AND_WORD
    TARGET_NEIGHBOURS
    REORDERING
    SIZE
    GROWTH
    COUNTS
    # Only for a source without a tree, whose rules must say for themselves where they apply.
    RULE_OF_TAGS
    SOURCE_OF_TAGS
    SOURCE_NEIGHBOURS
    EDGE_TAGS
    BESIDE_VARIABLE
    TAG_BESIDE_VARIABLE

cdef enum:
    KIND_MASK = (1 << KIND_BITS) - 1
    MOST_WORD_PAIRS = 100  # a minimal rule can be a whole sentence
    LONG_SIDE = 6  # sides of this many words or more are alike in size

# A word or variable on one side of a rule.
cdef struct Symbol:
    int32_t name  # not negative for a word; negative for a variable, which stands for its label
    int32_t tag  # a word's preterminal or class; a variable's name
    int32_t rank  # of a variable, among those of the other side
    bint linked


@cython.final
cdef class _Lister:
    """Appends the slots of one rule after another."""

    cdef const int64_t[::1] fragment_start, string_start, links_start
    cdef const int32_t[::1] fragment, string, links
    cdef const float[::1] count, source_count
    cdef bint reads_trees
    cdef const int32_t[::1] tree_classes, string_classes  # by word, unless `reads_trees`
    cdef int shift  # from a hash to a slot
    cdef vector[int32_t] slots

    # The current rule.
    cdef int32_t root
    cdef vector[Symbol] leaves, symbols  # of its fragment, and of its string
    cdef vector[int32_t] variable_leaf  # by variable: its place in `leaves`
    cdef vector[Symbol]* source
    cdef vector[Symbol]* target

    def __init__(self, table, count, source_count, int bits, classes):
        self.fragment_start, self.fragment = table.fragment_start, table.fragment
        self.string_start, self.string = table.string_start, table.string
        self.links_start, self.links = table.links_start, table.links
        self.count, self.source_count = count, source_count
        self.shift, self.reads_trees = 64 - bits, classes is None
        if self.reads_trees:
            self.source, self.target = &self.leaves, &self.symbols
        else:
            self.source, self.target = &self.symbols, &self.leaves
            self.tree_classes, self.string_classes = classes

    cdef int add(self, Template template, int64_t a, int64_t b=0, int64_t c=0) except -1 nogil:
        cdef uint64_t key = scramble(scramble(scramble(scramble(template) + a) + b) + c)
        self.slots.push_back(key >> self.shift)
        return 0

    cdef int add_rule(self, int64_t rule) except -1 nogil:
        cdef uint64_t fragment = self.read_fragment(rule), string = self.read_string(rule)
        cdef int64_t at
        for at in range(self.links_start[rule], self.links_start[rule + 1]):
            self.leaves[self.links[at] >> 16].linked = True
            self.symbols[self.links[at] & 0xFFFF].linked = True
        self.add(WHOLE_RULE, fragment, string)
        self.add(
            COUNTS,
            <int64_t>floor(1.5 * log2(<double>self.count[rule])),
            <int64_t>floor(log2(<double>self.source_count[rule])),
        )
        self.add_words()
        self.add_order()
        return 0 if self.reads_trees else self.add_source_pattern()

    cdef uint64_t read_fragment(self, int64_t rule) except? 0 nogil:
        """Fills `leaves`, and hashes what the decoder sees: all of a source, or only leaves."""
        cdef uint64_t key = 1
        cdef int64_t at, first = self.fragment_start[rule]
        cdef int32_t token, tag
        self.root = self.fragment[first]
        self.leaves.clear()
        self.variable_leaf.clear()
        for at in range(first, self.fragment_start[rule + 1]):
            token = self.fragment[at]
            if token & KIND_MASK == VARIABLE:
                self.variable_leaf.push_back(self.leaves.size())
                self.leaves.push_back(Symbol(~token, ~token, 0, False))
            elif token & KIND_MASK == WORD:
                if self.reads_trees:
                    tag = self.fragment[at - 1]
                else:
                    tag = self.tree_classes[token >> KIND_BITS]
                self.leaves.push_back(Symbol(token, tag, 0, False))
            elif not self.reads_trees and at > first:
                continue
            key = scramble(key + token)
        return key

    cdef uint64_t read_string(self, int64_t rule) except? 0 nogil:
        """Fills `symbols`, and hashes them."""
        cdef uint64_t key = 1
        cdef int64_t at
        cdef int32_t symbol, tag, variables = 0
        cdef Symbol* leaf
        self.symbols.clear()
        for at in range(self.string_start[rule], self.string_start[rule + 1]):
            symbol = self.string[at]
            if symbol >= 0:
                tag = 0 if self.reads_trees else self.string_classes[symbol]
                self.symbols.push_back(Symbol(symbol, tag, 0, False))
            else:
                leaf = &self.leaves[self.variable_leaf[~symbol]]
                leaf.rank = variables
                variables += 1
                self.symbols.push_back(Symbol(leaf.name, leaf.name, ~symbol, False))
            key = scramble(key + symbol)
        return key

    cdef int add_words(self) except -1 nogil:
        cdef int64_t variables = self.variable_leaf.size()
        cdef int64_t source_words = self.source.size() - variables
        cdef int64_t target_words = self.target.size() - variables
        cdef Symbol given, word
        for given in self.source[0]:
            if given.name >= 0 and not given.linked:
                self.add(UNLINKED_SOURCE_WORD, given.name)
                self.add(UNLINKED_SOURCE_TAG, given.tag)
        self.add(SIZE, variables, min(source_words, LONG_SIDE), min(target_words, LONG_SIDE))
        self.add(GROWTH, self.root, max(-2, min(2, target_words - source_words)))
        for word in self.target[0]:
            if word.name < 0:
                continue
            self.add(TARGET_WORD, word.name)
            self.add(TARGET_WORD_UNDER_ROOT, self.root, word.name)
            if not word.linked:
                self.add(UNLINKED_TARGET_WORD, word.name)
            if source_words * target_words <= MOST_WORD_PAIRS:
                for given in self.source[0]:
                    if given.name >= 0:
                        self.add(WORD_PAIR, given.name, word.name)
                        self.add(TAG_AND_WORD, given.tag, word.name)
        return 0

    cdef int add_order(self) except -1 nogil:
        """A variable is swapped if the one before it in the target comes later in the source."""
        cdef int64_t at, swaps = 0
        cdef int32_t last_rank = -1
        cdef Symbol symbol
        cdef bint swapped
        for at in range(<int64_t>self.target.size()):
            symbol = self.target[0][at]
            swapped = symbol.name < 0 and symbol.rank < last_rank
            swaps += swapped
            if symbol.name < 0:
                last_rank = symbol.rank
            if at:
                self.add(TARGET_NEIGHBOURS, self.target[0][at - 1].name, symbol.name, swapped)
        return self.add(REORDERING, self.root, self.variable_leaf.size(), swaps)

    cdef int add_source_pattern(self) except -1 nogil:
        """A rule's order is that of its variables and runs of words in the target."""
        cdef uint64_t source_tags = 1, target_tags = 1, order = 1
        cdef Symbol symbol, previous
        cdef int64_t at
        cdef bint after_word = False
        for symbol in self.target[0]:
            target_tags = scramble(target_tags + (symbol.tag if symbol.name >= 0 else ~symbol.rank))
            if symbol.name < 0 or not after_word:
                order = scramble(order + (0 if symbol.name >= 0 else ~symbol.rank))
            after_word = symbol.name >= 0
        for at in range(<int64_t>self.source.size()):
            symbol = self.source[0][at]
            source_tags = scramble(source_tags + symbol.tag)
            if at:
                previous = self.source[0][at - 1]
                self.add(SOURCE_NEIGHBOURS, previous.name, symbol.name)
                if (previous.name < 0) != (symbol.name < 0):
                    self.add(BESIDE_VARIABLE, previous.name, symbol.name, order)
                    self.add(TAG_BESIDE_VARIABLE, previous.tag, symbol.tag, order)
        self.add(RULE_OF_TAGS, source_tags, target_tags)
        self.add(SOURCE_OF_TAGS, source_tags, order)
        self.add(EDGE_TAGS, 0, self.source.front().tag, self.target.front().tag)
        return self.add(EDGE_TAGS, 1, self.source.back().tag, self.target.back().tag)


def rule_traits(table, count, source_count, int bits, classes=None):
    """Each rule's traits, hashed to numbers of `bits` bits, as starts and items.

    The tree is the source, unless `classes` gives those of the tree words and the string words.
    """
    cdef int64_t[::1] start = np.zeros(len(table) + 1, np.int64)
    cdef _Lister lister = _Lister(table, count, source_count, bits, classes)
    cdef Py_ssize_t rule
    with nogil:
        for rule in range(start.shape[0] - 1):
            lister.add_rule(rule)
            start[rule + 1] = lister.slots.size()
    return np.asarray(start), drain(lister.slots)
