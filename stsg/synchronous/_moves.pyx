"""Expand and Swap (Cohn & Blunsom 2009), apart from the prior that weighs their outcomes.

Expand draws one node's span, or none, given all else. Swap draws whether two variables of a rule,
neither with variables of its own, exchange their spans: by Expand alone that would take several
improbable steps. Each pair gets Expand at every node but its root, then every possible Swap.

Several pairs are in hand at once, each in a *lane*, and they take turns node by node. A move's
outcomes depend only on its own pair, so they are listed a turn ahead, and their counts arrive from
memory while the other lanes move. The turns depend only on the sizes of the trees: any that
depended on the derivations could bias the chain.
"""

cimport cython

from stsg._keys cimport Key
from stsg._random cimport random_bits, seeded
from stsg.pitman_yor._restaurants cimport prefetch_dish
from stsg.synchronous._base cimport variable_symbol
from stsg.synchronous._scorer cimport Rule, string_key

cdef enum:
    LANES = 4
    # A small corpus's counts stay in the cache, and one lane's branches are easier to predict.
    FEWEST_PAIRS_IN_LANES = 256


cdef class Moves:
    def __init__(self, Scorer scorer not None, Restaurants restaurants not None):
        self.scorer, self.restaurants = scorer, restaurants
        scorers = [scorer] + [scorer.twin() for _ in range(LANES - 1)]
        self.expanders = [Expander(each, restaurants) for each in scorers]
        self.expander = self.expanders[0]
        self.lanes.resize(LANES)
        for k, expander in enumerate(self.expanders):
            self.lanes[k].expander = <void*>expander
            self.lanes[k].outcomes.splits.resize(1)
        self.inverse_temperature = 1
        self.leaves.resize(scorer.pairs.most_nodes + 1)

    cdef int expand(self, Scorer scorer, const Outcomes* outcomes) except -1 nogil:
        raise NotImplementedError

    cdef int swap(self, Scorer scorer, const Swap* swap) except -1 nogil:
        raise NotImplementedError

    def sample(
        self,
        const int64_t[::1] order,
        uint64_t seed,
        uint64_t stream,
        double temperature,
        bint swap,
        in_lanes=None,
    ):
        """Visit these pairs: by default in lanes, unless they are few."""
        cdef Py_ssize_t taken = 0, finished = 0, count = len(order)
        if in_lanes is None:
            in_lanes = count >= FEWEST_PAIRS_IN_LANES
        cdef int width = LANES if in_lanes else 1
        cdef Lane* lanes = self.lanes.data()
        cdef Lane* lane
        self.inverse_temperature = 1 / temperature
        self.random = seeded(seed, stream)
        with nogil:
            for lane in lanes[:LANES]:
                lane.pair = -1
            while finished < count:
                for lane in lanes[:width]:
                    if lane.pair >= 0:
                        finished += self._step(lane, <Expander>lane.expander, swap)
                    elif taken < count:
                        taken += self._take(
                            lane, (<Expander>lane.expander).scorer, &order[taken], count - taken
                        )

    @cython.final
    cdef inline bint _take(
        self, Lane* lane, Scorer scorer, const int64_t* pairs, Py_ssize_t count
    ) noexcept nogil:
        """The first of these pairs, unless another lane still has it."""
        cdef int k
        for k in range(LANES):
            if self.lanes[k].pair == pairs[0]:
                return False
        if count > 3:  # in steps, since each needs what the one before has fetched from memory
            scorer.pairs.prefetch_place(pairs[3])
            scorer.prefetch_pair(pairs[2])
            scorer.prefetch_bases(pairs[1])
        for k in range(scorer.load(pairs[0])):
            prefetch_dish(self.restaurants, scorer.rules[scorer.roots[k]].scored.key)
        lane.pair, lane.node, lane.outcomes.count = pairs[0], 0, 0
        return True

    @cython.final
    cdef inline int _step(self, Lane* lane, Expander expander, bint swap) except -1 nogil:
        """Make the lane's move, and ask for the next one's counts. Returns 1 at the pair's end."""
        cdef Outcomes* outcomes = &lane.outcomes
        if outcomes.count:
            if self.weights.size() <= <size_t>outcomes.count:
                self.weights.resize(2 * outcomes.count + 1)
            self.expand(expander.scorer, outcomes)
        lane.node += 1
        if lane.node < expander.scorer.pair.nodes:
            expander.find(lane.node, outcomes)
            return 0
        outcomes.count = 0
        if swap:
            self._swap_all(expander.scorer, lane.node == expander.scorer.pair.nodes)
        if lane.node == expander.scorer.pair.nodes:
            return 0
        lane.pair = -1
        return 1

    @cython.final
    cdef inline int _swap_all(self, Scorer scorer, bint is_rehearsal) except -1 nogil:
        """A rehearsal only fetches the counts.

        Visit leaves in tree order: an order read from the spans would bias the chain.
        """
        cdef int32_t* leaves = self.leaves.data()
        cdef const int32_t* above = scorer.above.data()
        cdef int count = find_leaves(scorer, leaves), i, j
        cdef Swap swap
        for i in range(count):
            j = i + 1
            while j < count and above[leaves[j]] == above[leaves[i]]:
                if is_rehearsal:
                    swap_keys(scorer, &swap, leaves[i], leaves[j])
                    prefetch_dish(self.restaurants, swap.swapped[0].key)
                    prefetch_dish(self.restaurants, swap.swapped[1].key)
                    prefetch_dish(self.restaurants, swap.swapped[2].key)
                else:
                    self.propose(scorer, &swap, leaves[i], leaves[j])
                    self.swap(scorer, &swap)
                j += 1
        return 0

    cdef void propose(self, Scorer scorer, Swap* swap, int one, int other) noexcept nogil:
        """`one` is the earlier of two leaves of a rule."""
        cdef const Rule* rules = scorer.rules.data()
        cdef int k
        swap.nodes = [scorer.above[one], one, other]
        swap_keys(scorer, swap, one, other)
        for k in range(3):
            swap.swapped[k].label = rules[swap.nodes[k]].scored.label
        swap.swapped[0].base = rules[swap.nodes[0]].scored.base
        swap.swapped[1].base = scorer.crossed_base(rules + one, rules + other)
        swap.swapped[2].base = scorer.crossed_base(rules + other, rules + one)


cdef inline int find_leaves(Scorer scorer, int32_t* leaves) noexcept nogil:
    """Of the rules that have several."""
    cdef const Rule* rules = scorer.rules.data()
    cdef const Rule* rule
    cdef int count = 0, first, k, number, node
    for k in range(scorer.list_roots()):
        rule, first = rules + scorer.roots[k], count
        for number in range(rule.fragment.variables):
            leaves[count] = node = rule.variables[number].node
            count += rules[node].fragment.variables == 0
        count -= count == first + 1
    return count


cdef inline void swap_keys(Scorer scorer, Swap* swap, int one, int other) noexcept nogil:
    """The leaves exchange their strings, and in the parent's string their symbols."""
    cdef const Rule* rules = scorer.rules.data()
    cdef const Rule* parent = rules + scorer.above[one]
    cdef const Key* powers = scorer.powers.data() + parent.length
    cdef int first = scorer.before[one].variables
    cdef int second = scorer.before[other].variables
    cdef Key difference = string_key(rules + other) - string_key(rules + one)
    swap.swapped[0].key = parent.scored.key + (
        powers[-parent.variables[first].place] - powers[-parent.variables[second].place]
    ) * (variable_symbol(second) - variable_symbol(first))
    swap.swapped[1].key = rules[one].scored.key + difference
    swap.swapped[2].key = rules[other].scored.key - difference


def shuffle(int64_t[::1] items, uint64_t seed, uint64_t stream):
    """Shuffle in place. NumPy's shuffle may change between its versions."""
    cdef Random random = seeded(seed, stream)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(items.shape[0] - 1, 0, -1):
            j = random_bits(&random) % <uint64_t>(i + 1)
            items[i], items[j] = items[j], items[i]
