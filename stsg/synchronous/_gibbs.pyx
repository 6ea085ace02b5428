"""The moves under one Dirichlet process for each root label, for one thread's pairs.

This is the model of Cohn & Blunsom (2009). A rule r with root label c has the probability

    P(r) = (n_r + α·P₀(r | c)) / (n_c + α)

where the counts are of all other rules. A move's rules are drawn one after another, so each also
counts those before it.

Most moves leave the derivation as it is. So a move does not take its rules out of the restaurants,
but subtracts them from what it reads there, and writes only if something changes.
"""

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from stsg._keys cimport Key
from stsg._random cimport uniform
from stsg.pitman_yor._predictive cimport Process, dish_weight, total_weight
from stsg.pitman_yor._restaurants cimport Restaurants, customers_of, prefetch_dish, process_of
from stsg.synchronous._base cimport ScoredRule, Scorer
from stsg.synchronous._expand cimport Split
from stsg.synchronous._moves cimport Moves, Swap, choose, normalise
from stsg.synchronous._pairs cimport Span
from stsg.synchronous._weights cimport Weight, logarithm, multiply, product

cdef packed struct Change:  # to a rule's count, as other shards are told of it
    uint64_t high  # the halves of its key
    uint64_t low
    double log_base
    int32_t label
    int32_t customers  # 1 or -1


@cython.final
cdef class GibbsMoves(Moves):
    """Samples some of the pairs against its own copy of every pair's counts."""

    cdef vector[Change] changes
    cdef Key held[3]  # the rules that the move in hand would replace, then 0

    def __init__(self, Scorer scorer not None, Restaurants restaurants not None):
        if restaurants.has_tables or len(restaurants) != len(scorer.pairs.bitext.trees.labels):
            raise ValueError("a shard needs one Dirichlet process for each label")
        super().__init__(scorer, restaurants)

    def count(self, const int64_t[::1] order):
        """Seat these pairs' rules. Returns the changes, for the other shards' `apply`."""
        cdef Py_ssize_t i
        cdef int node
        cdef ScoredRule rule
        with nogil:
            for i in range(order.shape[0]):
                self.scorer.load(order[i])
                for node in range(self.scorer.pair.nodes):
                    if self.scorer.span[node].end:
                        rule = self.scorer.rule_at(node)
                        self._record(rule.key, logarithm(rule.base), rule.label, 1)
        return self._take_changes()

    def sample(self, order, uint64_t seed, uint64_t stream, double temperature, bint swap):
        """Visit these pairs. Returns the changes, as `count` does."""
        self.visit(order, seed, stream, temperature, swap)
        return self._take_changes()

    def apply(self, bytes changes not None):
        cdef const Change* change = <const Change*><const char*>changes
        cdef size_t i, count = len(changes) // sizeof(Change)
        cdef Key key
        with nogil:
            for i in range(count):
                if i + 8 < count:
                    prefetch_dish(self.restaurants, <Key>change[i + 8].high << 64)
                key = (<Key>change[i].high << 64) | <Key>change[i].low
                if change[i].customers > 0:
                    self.restaurants.seat(change[i].label, key, change[i].log_base, NULL)
                else:
                    self.restaurants.unseat(key, NULL)

    def expand_probabilities(self, int64_t index, int above, int node, double temperature=1):
        """Each span that Expand may give `node`, (0, 0) for none, with its probability."""
        self.inverse_temperature = 1 / temperature
        self.scorer.load(index)
        cdef int count = self.outcomes.find(above, node)
        if count == 0:
            return {(0, 0): 1.0}
        self.weights.resize(count + 1)
        cdef double total = self._weigh_outcomes(above, node)
        spans = [tuple(dict(self.outcomes.splits[i].span).values()) for i in range(count)]
        return {span: self.weights[i].factor / total for i, span in enumerate([*spans, (0, 0)])}

    def swap_probability(self, int64_t index, int above, int one, int other, double temperature=1):
        """The probability that Swap exchanges the spans of two of a rule's variables."""
        self.inverse_temperature = 1 / temperature
        cdef Swap swap = self.swap_between(index, above, one, other)
        return self._weigh_swap(&swap)

    def base_and_count(self, int64_t index, int node):
        """The log base probability of the rule at a node, and its count."""
        self.scorer.load(index)
        cdef ScoredRule rule = self.scorer.rule_at(node)
        return logarithm(rule.base), customers_of(self.restaurants, rule.key)

    cdef bytes _take_changes(self):
        changes = (<char*>self.changes.data())[: self.changes.size() * sizeof(Change)]
        self.changes.clear()
        return changes

    cdef inline Weight _weigh(
        self, const Process* process, Key key, Weight base, int held, int extra
    ) noexcept nogil:
        """n_r + α·P₀, where n_r is the rule's count less the first `held`, plus `extra`."""
        cdef int count = customers_of(self.restaurants, key) + extra
        cdef int i
        for i in range(held):
            count -= key >> 64 == self.held[i] >> 64  # among so few, 64 bits tell rules apart
        if base.scale != 0 and count:
            base = Weight(base.factor * exp(base.scale), 0)
        return Weight(dish_weight(process, count, 0, base.factor), base.scale)

    cdef int _record(self, Key key, double log_base, int label, int customers) except -1 nogil:
        if customers > 0:
            self.restaurants.seat(label, key, log_base, NULL)
        else:
            self.restaurants.unseat(key, NULL)
        self.changes.push_back(
            Change(<uint64_t>(key >> 64), <uint64_t>key, log_base, label, customers)
        )
        return 0

    cdef int _replace_held(self, const ScoredRule* rules, int count) except -1 nogil:
        cdef int i
        for i in range(3):
            if self.held[i]:
                self._record(self.held[i], 0, 0, -1)
        for i in range(count):
            self._record(rules[i].key, logarithm(rules[i].base), rules[i].label, 1)
        return 0

    cdef int expand(self, int above, int node) except -1 nogil:
        cdef double total = self._weigh_outcomes(above, node)
        cdef int count = self.outcomes.count
        cdef int chosen = choose(self.weights.data(), count + 1, total, &self.random)
        if chosen == (count if self.outcomes.current < 0 else self.outcomes.current):
            return 0
        # Scored afresh, so that a rule's stored base has the same bits however it came about.
        cdef ScoredRule[2] rules
        if chosen == count:
            self.scorer.set_span(node, Span(0, 0))
        else:
            self.scorer.set_span(node, self.outcomes.splits[chosen].span)
            rules[1] = self.scorer.rule_at(node)
        rules[0] = self.scorer.rule_at(above)
        return self._replace_held(rules, 1 + (chosen < count))

    cdef inline double _weigh_outcomes(self, int above, int node) noexcept nogil:
        """Weigh each split, then the merged rule. All share the first rule's denominator."""
        cdef int count = self.outcomes.count, current = self.outcomes.current, i
        cdef Process upper = process_of(self.restaurants, self.scorer.pair.label[above])[0]
        cdef Process lower = process_of(self.restaurants, self.scorer.pair.label[node])[0]
        cdef const Split* split
        if current < 0:
            self.held = [self.outcomes.merged, 0, 0]
        else:
            split = &self.outcomes.splits[current]
            self.held = [split.parent, split.child, 0]
        cdef Weight* weight = self.weights.data()
        cdef bint repeats
        for i in range(count):
            split = &self.outcomes.splits[i]
            repeats = split.child >> 64 == split.parent >> 64  # the parent rule is drawn first
            weight[i] = product(
                self._weigh(&upper, split.parent, split.parent_base, 2, 0),
                self._weigh(&lower, split.child, split.child_base, 2, repeats),
            )
        weight[count] = self._weigh(&upper, self.outcomes.merged, self.outcomes.merged_base, 2, 0)
        # The child's denominator multiplies the merged rule, in place of dividing every split. It
        # lacks only the present child: if the parent has the same label, the parent does count.
        lower.customers -= current >= 0
        weight[count].factor *= total_weight(&lower)
        return normalise(weight, count + 1, self.inverse_temperature)

    cdef int swaps(self, const Swap* swap) except -1 nogil:
        if uniform(&self.random) >= self._weigh_swap(swap):
            return False
        self._replace_held(swap.swapped, 3)
        return True

    cdef inline double _weigh_swap(self, const Swap* swap) noexcept nogil:
        """Two of the rules are equal in both outcomes or in neither, and the labels are the same,
        so every running correction cancels."""
        self.held = [swap.kept[0].key, swap.kept[1].key, swap.kept[2].key]
        cdef Weight[2] weights = [self._weigh_three(swap.kept), self._weigh_three(swap.swapped)]
        cdef double total = normalise(weights, 2, self.inverse_temperature)
        return weights[1].factor / total

    cdef inline Weight _weigh_three(self, const ScoredRule* rules) noexcept nogil:
        cdef Weight total = Weight(1, 0), weight
        cdef const Process* process
        cdef int i
        for i in range(3):
            process = process_of(self.restaurants, rules[i].label)
            weight = self._weigh(process, rules[i].key, rules[i].base, 3, 0)
            total.scale += weight.scale
            multiply(&total, weight.factor)
        return total
