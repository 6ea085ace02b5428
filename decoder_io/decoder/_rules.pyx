"""Finds and ranks the rules for a source side. See _rules.pxd."""

cimport cython
from libcpp.algorithm cimport sort

from decoder_io.decoder._index cimport END_OF_SOURCE, key_of, sources_of, step_of
from decoder_io.decoder._types cimport NONE
from stsg._keys cimport prefetch
from stsg.synchronous._compose cimport VARIABLE


cdef enum:
    STRIDE = 32  # rules that the processor's vectors compare at once


cdef inline bint is_better(const Branch& a, const Branch& b) noexcept nogil:
    return a.best > b.best or (a.best == b.best and a.label < b.label)


@cython.final
cdef class Rules:
    def __init__(self, grammar, index, Options options):
        self.grammar, self.options = grammar, options
        self.sources = sources_of(grammar.source_start, grammar.source, index.flat)
        self.order, self.shared, self.parting = index.order, index.shared, index.parting
        self.clear()

    def bytes_used(self):
        return self.nodes.size() * sizeof(Node) + self.branches.size() * sizeof(Branch)

    def clear(self):
        """Starts again from the root. It must, whenever its options are cleared."""
        self.nodes.assign(1, Node(0, 0, Range(0, self.order.shape[0]), Range(0, 0), NONE, 0))
        self.keys.assign(1, 0)
        self.branches.clear()

    cdef inline uint32_t step_at(self, int place, int depth) noexcept nogil:
        """Of the rule at this place in `order`. The rule itself lies far away in memory."""
        if place and self.shared[place] == depth:
            return self.parting[place]
        return step_of(&self.sources, self.order[place], depth)

    cdef inline int group_end(self, int first, int end, int depth) noexcept nogil:
        """The end of the rules from `first` on whose paths agree up to and including `depth`."""
        cdef const int32_t* shared = &self.shared[0]
        cdef int at, parts
        first += 1
        while first + STRIDE <= end and shared[first] > depth:  # near the root, groups are huge
            parts = 0
            for at in range(STRIDE):
                parts |= shared[first + at] <= depth
            if parts:
                break
            first += STRIDE
        while first < end and shared[first] > depth:
            first += 1
        return first

    cdef int expand(self, int node) except -1 nogil:
        """Gives the node its children, in the order of their keys."""
        if self.nodes[node].children.first:
            return 0
        cdef Node parent = self.nodes[node]
        cdef Range rules = Range(0, parent.rules.first)
        cdef int labels, end = parent.rules.end
        cdef uint32_t key
        parent.rules.end = parent.rules.first
        parent.children.first = self.nodes.size()
        while rules.end < end:
            rules = Range(rules.end, self.group_end(rules.end, end, parent.depth))
            key = self.step_at(rules.first, parent.depth)
            if key == END_OF_SOURCE:
                parent.rules = rules
            else:
                labels = parent.labels + (self.sources.flat and key == key_of(VARIABLE, 0))
                self.nodes.push_back(Node(parent.depth + 1, labels, rules, Range(0, 0), NONE, 0))
                self.keys.push_back(key)
        parent.children.end = self.nodes.size()
        self.nodes[node] = parent
        return 0

    cdef int child(self, int node, int kind, int symbol) except -1 nogil:
        """The node's child by this symbol, or ROOT. A negative symbol is one the grammar lacks."""
        if symbol < 0:
            return ROOT
        if not self.nodes[node].children.first:
            self.expand(node)
        cdef uint32_t key = key_of(kind, symbol)
        cdef int at = self.nodes[node].children.first, half
        cdef int count = self.nodes[node].children.end - at
        prefetch(self.nodes.data() + at)  # most nodes have few children, which lie side by side
        prefetch(self.nodes.data() + at + count - 1)
        while count > 1:  # a binary search with no branch to mispredict
            half = count >> 1
            at += half & -<int>(self.keys[at + half] <= key)
            count -= half
        return at if count and self.keys[at] == key else ROOT

    cdef int ending(self, int node) except -2 nogil:
        """The ranked Branch of the rules whose source side ends at the node, or NONE."""
        self.expand(node)
        cdef Node* last = &self.nodes[node]
        if last.rules.first == last.rules.end:
            return NONE
        if last.ending == NONE:
            last.ending = self.branches.size()
            self.branches.push_back(Branch(NONE, 0, Range(0, 0)))
            self.fill_branch(last.ending, last.rules, last.depth + 1, last.labels)
        if last.ranked_for != self.options.weights_version:
            last.ranked_for = self.options.weights_version
            self.rank(&self.branches[last.ending], last.labels)
        return last.ending

    cdef int fill_branch(self, int branch, Range rules, int depth, int labels) except -1 nogil:
        """Makes all that lies below a branch, whose rules' next label is at `depth`."""
        cdef Range below, group = Range(0, rules.first)
        cdef int i, label
        if not labels:
            below.first = self.options.options.size()
            for i in range(rules.first, rules.end):
                if i + 8 < self.order.shape[0]:
                    prefetch(&self.options.target_start[self.order[i + 8]])
                self.options.add_rule(self.order[i])
            below.end = self.options.options.size()
        else:
            below.first = self.branches.size()
            while group.end < rules.end:
                group = Range(group.end, self.group_end(group.end, rules.end, depth))
                label = self.step_at(group.first, depth) - 1
                self.branches.push_back(Branch(label, 0, group))
            below.end = self.branches.size()
            for i in range(below.first, below.end):
                self.fill_branch(i, self.branches[i].below, depth + 1, labels - 1)
        self.branches[branch].below = below
        return 0

    cdef void rank(self, Branch* branch, int labels) noexcept nogil:
        cdef Range below = branch.below
        cdef int i
        if not labels:
            self.options.rank(below)
            branch.best = self.options.options[below.first].score
            return
        for i in range(below.first, below.end):
            self.rank(&self.branches[i], labels - 1)
        sort(self.branches.begin() + below.first, self.branches.begin() + below.end, is_better)
        branch.best = self.branches[below.first].best
