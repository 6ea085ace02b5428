"""Tree-to-string: a cell for each node, bottom up, filled from the fragments that match there.

A fragment's path in the trie is its bracketing. So the tree is laid out as brackets too, and at
each node that opens, a match either takes the node as a variable or goes into it.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from decoder_io.decoder._cube cimport BY_STATES
from decoder_io.decoder._options cimport CONCATENATE, ENCLOSE, KEEP
from decoder_io.decoder._parse cimport Parser, pops_for
from decoder_io.decoder._rules cimport ROOT
from decoder_io.decoder._types cimport NONE, Range, only
from stsg.synchronous._compose cimport CLOSE, OPEN, VARIABLE, WORD


@cython.final
cdef class TreeParser(Parser):
    cdef const int32_t[::1] label, size
    cdef int64_t first  # the tree's root, in those
    cdef int pops
    cdef vector[Range] cells  # each node's hypotheses
    cdef vector[int] words_before
    # The tree as the symbols of a fragment: at each place a node to open, or NONE to close one.
    cdef vector[int] brackets, opens_at

    def __init__(self, rules, cube, source):
        super().__init__(rules, cube, source)
        self.label, self.size = source.label, source.size

    cdef int add_goal_edges(self, int64_t first, int length) except -1 nogil:
        cdef const int32_t* size = &self.size[first]
        cdef int node, at = 0, matched
        self.first, self.pops = first, pops_for(self.pop_limit, length)
        self.cells.resize(length)
        self.words_before.assign(length + 1, 0)
        self.opens_at.resize(length)
        self.brackets.assign(2 * length, NONE)
        for node in range(length):
            self.words_before[node + 1] = self.words_before[node] + (size[node] == 1)
        self.lay_out(0, 0)
        for node in range(length - 1, -1, -1):
            self.cube.span = Range(self.words_before[node], self.words_before[node + size[node]])
            if size[node] > 1:
                self.add_glue(node)
            at = self.opens_at[node]
            matched = self.descend(ROOT, at, at + 2 * size[node])
            if size[node] == 1 and not matched:
                self.add_unmatched_word(first + node)
            self.cube.fill(self.pops, BY_STATES, &self.cells[node])
        return self.cube.add_edge(only(ENCLOSE), &self.cells[0], 1, 0)

    cdef void lay_out(self, int node, int at) noexcept nogil:
        cdef const int32_t* size = &self.size[self.first]
        cdef int child = node + 1
        self.brackets[at] = node
        self.opens_at[node] = at
        while child < node + size[node]:
            self.lay_out(child, at + 2 * (child - node) - 1)
            child += size[child]

    cdef int descend(self, int prefix, int at, int end) except -1 nogil:
        """Like `match`, where the node that opens at `at` is inside the fragment."""
        cdef int64_t node = self.first + self.brackets[at]
        prefix = self.rules.child(prefix, OPEN, self.label[node])
        if prefix and self.size[node] == 1:
            prefix = self.rules.child(prefix, WORD, self.word[node])
        return self.match(prefix, at + 1, end) if prefix else 0

    cdef int match(self, int prefix, int at, int end) except -1 nogil:
        """Adds an edge for each source side that goes on from `prefix` to cover [at, end)."""
        cdef int longer, edges = 0
        while at < end and self.brackets[at] == NONE:
            prefix = self.rules.child(prefix, CLOSE, 0)
            at += 1
            if not prefix:
                return 0
        if at == end:
            return self.add_rules(prefix, 0)
        cdef int node = self.brackets[at]
        longer = self.rules.child(prefix, VARIABLE, self.label[self.first + node])
        if longer:
            self.tails.push_back(self.cells[node])
            edges = self.match(longer, at + 2 * self.size[self.first + node], end)
            self.tails.pop_back()
        return edges + self.descend(prefix, at, end)

    cdef int add_rules(self, int source_side, float glue) except -1 nogil:
        """Adds an edge over `tails` for the rules that end at this trie node. Returns 1 if any."""
        cdef int ending = self.rules.ending(source_side)
        if ending == NONE:
            return 0
        cdef Range options = self.rules.branches[ending].below
        self.cube.add_edge(options, self.tails.data(), self.tails.size(), glue)
        return 1

    cdef int add_glue(self, int node) except -1 nogil:
        """The children in order. They are joined two at a time, so a wide node costs no more."""
        cdef const int32_t* size = &self.size[self.first]
        cdef int child = node + 1 + size[node + 1], end = node + size[node]
        cdef Range pair[2]
        pair[0] = self.cells[node + 1]
        if child == end:
            return self.cube.add_edge(only(KEEP), pair, 1, 1)
        while True:
            pair[1] = self.cells[child]
            child += size[child]
            self.cube.add_edge(only(CONCATENATE), pair, 2, child == end)
            if child == end:
                return 0
            self.cube.fill(self.pops, BY_STATES, &pair[0])

    cdef int add_unmatched_word(self, int64_t node) except -1 nogil:
        """The word's rules under any other tag, at the price of glue, or else the word itself."""
        cdef int tag, prefix, copy, edges = 0
        self.rules.expand(ROOT)
        cdef Range tags = self.rules.nodes[ROOT].children
        for tag in range(tags.first, tags.end):
            prefix = self.rules.child(tag, WORD, self.word[node])
            if prefix:
                prefix = self.rules.child(prefix, CLOSE, 0)
            if prefix:
                edges += self.add_rules(prefix, 1)
        if not edges:
            copy = self.cube.options.add_copy(&self.codes[node, 0])
            self.cube.add_copy(copy, self.copied_word[node], NONE, 1)
        return 0
