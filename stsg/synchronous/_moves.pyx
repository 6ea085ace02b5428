"""Expand and Swap (Cohn & Blunsom 2009), apart from the prior that weighs their outcomes.

Expand draws one node's span, or none, given all else. Swap draws whether two variables of a rule,
neither with variables of its own, exchange their spans: by Expand alone that would take several
improbable steps. Each pair gets Expand at every node but its root, then every possible Swap.
"""

cimport cython

from stsg._random cimport random_bits, seeded
from stsg.pitman_yor._restaurants cimport prefetch_dish
from stsg.synchronous._base cimport select, variable_symbol
from stsg.synchronous._pairs cimport Span


cdef class Moves:
    def __init__(self, Scorer scorer not None, Restaurants restaurants not None):
        self.scorer, self.restaurants = scorer, restaurants
        self.outcomes = Outcomes(scorer, restaurants)
        self.inverse_temperature = 1
        self.nodes.resize(scorer.pairs.most_nodes + 1)
        self.leaves.resize(scorer.pairs.most_nodes)

    cdef int expand(self, int above, int node) except -1 nogil:
        raise NotImplementedError

    cdef int swaps(self, const Swap* swap) except -1 nogil:
        raise NotImplementedError

    cdef int visit(
        self, const int64_t[::1] order, uint64_t seed, uint64_t stream, double heat, bint swap
    ) except -1:
        cdef Py_ssize_t i, count = len(order)
        self.inverse_temperature = 1 / heat
        self.random = seeded(seed, stream)
        with nogil:
            for i in range(count):
                # Two steps, since a pair's place in the arrays is itself far away in memory.
                if i + 2 < count:
                    self.scorer.pairs.prefetch_place(order[i + 2])
                if i + 1 < count:
                    self.scorer.prefetch_pair(order[i + 1])
                self._load(order[i])
                self._expand_all()
                if swap:
                    self._swap_all()
        return 0

    cdef Swap swap_between(self, int64_t index, int above, int one, int other) except *:
        """For tests: the Swap of two leaves of the rule at `above`."""
        cdef Swap swap
        self._load(index)
        self._count_leaves()
        cdef int count = self._find_leaves(above)
        swap.nodes[0], swap.kept[0] = above, self._score_leaves(above, count)
        nodes = [self.leaves[leaf].node for leaf in range(count)]
        cdef int i = nodes.index(one), j = nodes.index(other)
        self._propose(&swap, &self.leaves[i], &self.leaves[j])
        return swap

    @cython.final
    cdef inline void _load(self, int64_t index) noexcept nogil:
        self.scorer.load(index)
        cdef const int32_t* size = self.scorer.pair.size
        cdef Node* nodes = self.nodes.data()
        cdef int count = self.scorer.pair.nodes, node, parent, after
        nodes[1].parent = 0
        for node in range(1, count):
            # Tell the next sibling and the first child. For want of one, write past the end.
            parent, after = nodes[node].parent, node + size[node]
            nodes[select(after < parent + size[parent], after, count)].parent = parent
            nodes[select(size[node] > 1, node + 1, count)].parent = node

    @cython.final
    cdef inline void _count_leaves(self) noexcept nogil:
        cdef Node* nodes = self.nodes.data()
        cdef Node* parent
        cdef int node
        cdef bint has_span
        for node in range(self.scorer.pair.nodes):
            nodes[node].spans = nodes[node].leaves = 0
        for node in range(self.scorer.pair.nodes - 1, 0, -1):
            parent, has_span = &nodes[nodes[node].parent], self.scorer.span[node].end != 0
            parent.spans += nodes[node].spans + has_span
            parent.leaves += select(has_span, nodes[node].spans == 0, nodes[node].leaves)

    @cython.final
    cdef inline int _expand_all(self) except -1 nogil:
        cdef Node* nodes = self.nodes.data()
        cdef int node, above
        nodes[0].owner = 0
        for node in range(1, self.scorer.pair.nodes):
            above = nodes[nodes[node].parent].owner
            if self.outcomes.find(above, node):
                if self.weights.size() <= <size_t>self.outcomes.count:
                    self.weights.resize(2 * self.outcomes.count + 1)
                self.expand(above, node)
            nodes[node].owner = select(self.scorer.span[node].end != 0, node, above)
        return 0

    @cython.final
    cdef inline int _swap_all(self) except -1 nogil:
        """Visit pairs in tree order: an order read from the spans would bias the chain."""
        cdef Swap swap
        cdef Leaf* one
        cdef Leaf* other
        cdef int above, count, i, j
        self._count_leaves()
        for above in range(self.scorer.pair.nodes):
            if select(self.scorer.span[above].end != 0, self.nodes[above].leaves, 0) < 2:
                continue
            count = self._find_leaves(above)
            swap.nodes[0], swap.kept[0] = above, self._score_leaves(above, count)
            for i in range(count):
                for j in range(i + 1, count):
                    one, other = &self.leaves[i], &self.leaves[j]
                    self._propose(&swap, one, other)
                    if self.swaps(&swap):
                        self._exchange(one.node, other.node)
                        swap.kept[0] = swap.swapped[0]
                        one.rule, other.rule = swap.swapped[1], swap.swapped[2]
                        one.power, other.power = other.power, one.power
        return 0

    @cython.final
    cdef inline int _find_leaves(self, int above) noexcept nogil:
        cdef const int32_t* size = self.scorer.pair.size
        cdef const Span* span = self.scorer.span
        cdef int node = above + 1, count = 0, variables = 0
        while node < above + size[above]:
            if not span[node].end:
                node += 1
                continue
            self.leaves[count].node, self.leaves[count].number = node, variables
            count += self.nodes[node].spans == 0
            variables += 1
            node += size[node]
        return count

    @cython.final
    cdef inline ScoredRule _score_leaves(self, int above, int count) noexcept nogil:
        cdef ScoredRule parent = self.scorer.rule_at(above)
        cdef int i, place
        for i in range(count):
            place = self.scorer.variable_place[variable_symbol(self.leaves[i].number)]
            self.leaves[i].power = self.scorer.powers[self.scorer.symbols - place]
        for i in range(count):
            self.leaves[i].rule = self.scorer.rule_at(self.leaves[i].node)
        return parent

    @cython.final
    cdef inline void _propose(self, Swap* swap, const Leaf* one, const Leaf* other) noexcept nogil:
        """Fill in a swap that has its parent's node and kept rule."""
        # In the parent's string the two symbols change places, which leaves its base as it is.
        cdef Key gap = variable_symbol(other.number) - variable_symbol(one.number)  # above 0
        swap.nodes[1], swap.nodes[2] = one.node, other.node
        swap.kept[1], swap.kept[2] = one.rule, other.rule
        swap.swapped[0] = swap.kept[0]
        swap.swapped[0].key += gap * (one.power - other.power)
        prefetch_dish(self.restaurants, swap.swapped[0].key)
        # A rule's own span is all that matters to it, so there is no need for `set_span`.
        cdef Span* span = self.scorer.span
        span[one.node], span[other.node] = span[other.node], span[one.node]
        swap.swapped[1] = self.scorer.rule_at(one.node)
        prefetch_dish(self.restaurants, swap.swapped[1].key)
        swap.swapped[2] = self.scorer.rule_at(other.node)
        span[one.node], span[other.node] = span[other.node], span[one.node]

    @cython.final
    cdef inline void _exchange(self, int one, int other) noexcept nogil:
        cdef Span span = self.scorer.span[one]
        self.scorer.set_span(one, self.scorer.span[other])
        self.scorer.set_span(other, span)


def shuffle(int64_t[::1] items, uint64_t seed, uint64_t stream):
    """Shuffle in place. NumPy's shuffle may change between its versions."""
    cdef Random random = seeded(seed, stream)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(items.shape[0] - 1, 0, -1):
            j = random_bits(&random) % <uint64_t>(i + 1)
            items[i], items[j] = items[j], items[i]
