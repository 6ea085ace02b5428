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
from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector

from stsg._keys cimport Key
from stsg._random cimport uniform
from stsg.pitman_yor._predictive cimport Process, dish_weight, total_weight
from stsg.pitman_yor._restaurants cimport Restaurants, customers_of, prefetch_change, process_of
from stsg.synchronous._exchange cimport Exchange
from stsg.synchronous._expand cimport Outcomes, Split
from stsg.synchronous._moves cimport Moves, Swap, choose, normalise
from stsg.synchronous._pairs cimport Span
from stsg.synchronous._scorer cimport Rule, ScoredRule, Scorer
from stsg.synchronous._weights cimport Weight, logarithm, multiply, product

cdef struct Change:  # to a rule's count
    ScoredRule rule
    int customers  # 1 or -1


@cython.final
cdef class GibbsMoves(Moves):
    """Samples some of the pairs. Among several shards, `exchange` hears of each change."""

    cdef readonly int64_t look_ups  # so far
    cdef Exchange exchange
    cdef vector[Change] changes  # that wait for their slots to arrive from memory

    def __init__(
        self, Scorer scorer not None, Restaurants restaurants not None, Exchange exchange=None
    ):
        if restaurants.has_tables or len(restaurants) != len(scorer.pairs.bitext.trees.labels):
            raise ValueError("a shard needs one Dirichlet process for each label")
        super().__init__(scorer, restaurants)
        self.exchange = exchange

    def count(self, const int64_t[::1] order):
        """Seat these pairs' rules."""
        cdef Py_ssize_t i
        cdef int k
        with nogil:
            for i in range(order.shape[0]):
                for k in range(self.scorer.load(order[i])):
                    self._record(self.scorer, self.scorer.roots[k], 1)
                self._apply_changes()

    def expand_probabilities(self, int64_t index, int node, double temperature=1):
        """Each span that Expand may give `node`, (0, 0) for none, with its probability."""
        cdef Outcomes* outcomes = &self.lanes[0].outcomes
        self.inverse_temperature = 1 / temperature
        self.scorer.load(index)
        self.expander.find(node, outcomes)
        cdef int count = outcomes.count
        if count == 0:
            return {(0, 0): 1.0}
        self.weights.resize(count + 1)
        cdef double total = self._weigh_outcomes(self.scorer, outcomes, outcomes.is_plain)
        spans = [tuple(dict(outcomes.splits[i].span).values()) for i in range(count)]
        return {span: self.weights[i].factor / total for i, span in enumerate([*spans, (0, 0)])}

    def swap_probability(self, int64_t index, int one, int other, double temperature=1):
        """The probability that Swap exchanges the spans of two of a rule's variables."""
        cdef Swap swap
        self.inverse_temperature = 1 / temperature
        self.scorer.load(index)
        self.propose(self.scorer, &swap, one, other)
        return self._weigh_swap(self.scorer, &swap)

    def base_and_count(self, int64_t index, int node):
        """The log base probability of the rule at a node, and its count."""
        self.scorer.load(index)
        cdef ScoredRule rule = self.scorer.rules[node].scored
        return logarithm(rule.base), customers_of(self.restaurants, rule.key)

    cdef int _record(self, Scorer scorer, int root, int customers) except -1 nogil:
        """Of the rule at a node. As the scorer reads it, its base has the same bits however it
        came about."""
        prefetch_change(self.restaurants, scorer.rules[root].scored.key)
        self.changes.push_back(Change(scorer.rules[root].scored, customers))
        return 0 if self.exchange is None else self.exchange.note(scorer, root, customers)

    cdef int _apply_changes(self) except -1 nogil:
        cdef Change* changes = self.changes.data()
        cdef Change* change
        cdef double log_base = 0
        for change in changes[: self.changes.size()]:
            if change.customers > 0 and self.restaurants.has_origins:
                log_base = logarithm(change.rule.base)
            self.restaurants.add(change.rule.label, change.rule.key, log_base, change.customers)
        self.changes.clear()
        return 0

    cdef int expand(self, Scorer scorer, const Outcomes* outcomes) except -1 nogil:
        cdef int count = outcomes.count, current = outcomes.current
        self.look_ups += 2 * count + 1
        cdef double total = (
            self._weigh_outcomes(scorer, outcomes, True) if outcomes.is_plain
            else self._weigh_outcomes(scorer, outcomes, False)
        )
        cdef int chosen = choose(self.weights.data(), count + 1, total, &self.random)
        if chosen == (count if current < 0 else current):
            return 0
        prefetch_change(
            self.restaurants, outcomes.splits[chosen].parent if chosen < count else outcomes.merged
        )
        if chosen < count:
            prefetch_change(self.restaurants, outcomes.splits[chosen].child)
        self._record(scorer, outcomes.above, -1)
        if current >= 0:
            self._record(scorer, outcomes.node, -1)
        scorer.set_span(
            outcomes.node, outcomes.splits[chosen].span if chosen < count else Span(0, 0)
        )
        self._record(scorer, outcomes.above, 1)
        if chosen < count:
            self._record(scorer, outcomes.node, 1)
        return self._apply_changes()

    cdef inline double _weigh_outcomes(
        self, Scorer scorer, const Outcomes* outcomes, bint plain
    ) noexcept nogil:
        """Weigh each split, then the merged rule. All share the first rule's denominator."""
        cdef int count = outcomes.count, i
        cdef bint has_span = outcomes.current >= 0
        cdef const ScoredRule* above = &scorer.rules[outcomes.above].scored
        cdef Process upper = process_of(self.restaurants, above.label)[0]
        cdef Process lower = process_of(self.restaurants, scorer.pair.label[outcomes.node])[0]
        cdef uint64_t[2] held = [
            high(above.key), high(scorer.rules[outcomes.node].scored.key) * has_span
        ]
        cdef Weight* weights = self.weights.data()
        cdef const Split* split
        cdef int parents, children
        cdef double total = 0
        for i in range(count):
            split = &outcomes.splits[i]
            parents = others_of(self.restaurants, split.parent, held, 2)
            children = others_of(self.restaurants, split.child, held, 2)
            children += high(split.child) == high(split.parent)  # the parent rule is drawn first
            weights[i] = product(
                weigh(&upper, parents, split.parent_base, plain),
                weigh(&lower, children, split.child_base, plain),
            )
            total += weights[i].factor
        parents = others_of(self.restaurants, outcomes.merged, held, 2)
        weights[count] = weigh(&upper, parents, outcomes.merged_base, plain)
        # The child's denominator multiplies the merged rule, in place of dividing every split. It
        # lacks only the present child: if the parent has the same label, the parent does count.
        lower.customers -= has_span
        weights[count].factor *= total_weight(&lower)
        if plain and self.inverse_temperature == 1:
            return total + weights[count].factor
        return normalise(weights, count + 1, self.inverse_temperature)

    cdef int swap(self, Scorer scorer, const Swap* swap) except -1 nogil:
        cdef int k
        self.look_ups += 6
        if uniform(&self.random) >= self._weigh_swap(scorer, swap):
            return 0
        for k in range(3):
            self._record(scorer, swap.nodes[k], -1)
        scorer.exchange_spans(swap.nodes[1], swap.nodes[2])
        for k in range(3):
            self._record(scorer, swap.nodes[k], 1)
        return self._apply_changes()

    cdef inline double _weigh_swap(self, Scorer scorer, const Swap* swap) noexcept nogil:
        """Two of the rules are equal in both outcomes or in neither, and the labels are the same,
        so every running correction cancels."""
        cdef const Rule* rules = scorer.rules.data()
        cdef uint64_t[3] held
        cdef Weight[2] weights = [Weight(1, 0), Weight(1, 0)]
        cdef int k
        for k in range(3):
            held[k] = high(rules[swap.nodes[k]].scored.key)
        for k in range(3):
            self._include(&weights[0], &rules[swap.nodes[k]].scored, held)
            self._include(&weights[1], &swap.swapped[k], held)
        cdef double total = normalise(weights, 2, self.inverse_temperature)
        return weights[1].factor / total

    cdef inline void _include(
        self, Weight* total, const ScoredRule* rule, const uint64_t* held
    ) noexcept nogil:
        cdef int others = others_of(self.restaurants, rule.key, held, 3)
        cdef const Process* process = process_of(self.restaurants, rule.label)
        total[0] = product(total[0], weigh(process, others, rule.base, False))


cdef inline uint64_t high(Key key) noexcept nogil:
    """Among the few rules of a move, these bits tell them apart."""
    return <uint64_t>(key >> 64)


cdef inline int others_of(
    Restaurants restaurants, Key key, const uint64_t* held, int count
) noexcept nogil:
    """A rule's count, less its uses among the rules that the move in hand would replace."""
    cdef int others = customers_of(restaurants, key), k
    for k in range(count):
        others -= high(key) == held[k]
    return others


cdef inline Weight weigh(const Process* process, int count, Weight base, bint plain) noexcept nogil:
    """n_r + α·P₀"""
    if plain:
        return Weight(dish_weight(process, count, 0, base.factor), 0)
    if base.scale != 0 and count:
        base = Weight(base.factor * exp(base.scale), 0)
    cdef Weight weight = Weight(1, base.scale)
    multiply(&weight, dish_weight(process, count, 0, base.factor))
    return weight
