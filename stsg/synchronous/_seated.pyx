"""The moves under Pitman-Yor restaurants that keep their tables, and may back off to shared ones.

A move takes its rules out, weighs each outcome with the seating of its rules summed out, and then
draws that seating given the outcome. So it is an exact Gibbs step on derivation and seating.
With families it is the hierarchical process of Teh (2006): a new table in a label's restaurant
sends a customer to its family's.
"""

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from stsg._key_index cimport KeyIndex
from stsg._keys cimport Key
from stsg._random cimport seeded
from stsg._vectors cimport drain
from stsg.pitman_yor._predictive cimport Process, joining_weight, opening_weight, total_weight
from stsg.pitman_yor._restaurants cimport (
    NO_TABLE,
    Dish,
    Restaurants,
    dish_at,
    find_dish,
    process_of,
    table_at,
)
from stsg.synchronous._base cimport fragment_key
from stsg.synchronous._expand cimport Outcomes, Split
from stsg.synchronous._moves cimport Moves, Swap, choose, normalise
from stsg.synchronous._pairs cimport Span
from stsg.synchronous._scorer cimport Rule, ScoredRule, Scorer
from stsg.synchronous._weights cimport Weight, logarithm, multiply, product, total

cdef struct Level:  # a dish in its restaurant, as they would be after the move's earlier draws
    Key dish
    int restaurant
    int customers  # the dish's
    int tables
    Process process

cdef struct Draw:  # a rule under its label, then without that label in the label's family
    Level level[2]
    Weight base  # below the last level


cdef void weigh_ways(const Draw* draws, int count, int levels, Weight* ways) noexcept nogil:
    """The probability of all the draws, for each way to seat the first. Way k opens a table at
    each level before k, and joins one at k; the last way draws from the base."""
    cdef double opening = 1, everyone
    cdef const Level* level
    cdef int way, later, k
    for way in range(levels):
        level = &draws[0].level[way]
        everyone = total_weight(&level.process)
        ways[way] = Weight(
            opening * joining_weight(&level.process, level.customers, level.tables) / everyone, 0
        )
        opening *= opening_weight(&level.process) / everyone
    ways[levels] = draws[0].base
    multiply(&ways[levels], opening)
    cdef Draw[2] rest
    for way in range(levels + 1):
        if count > 1 and ways[way].factor:
            for later in range(1, count):
                rest[later - 1] = draws[later]
                for k in range(min(way + 1, levels)):
                    count_earlier(&rest[later - 1].level[k], &draws[0].level[k], k < way)
            ways[way] = product(ways[way], joint(rest, count - 1, levels))
            multiply(&ways[way], 1)  # only to keep the factor in range


cdef inline void count_earlier(Level* level, const Level* earlier, bint opens) noexcept nogil:
    """Add the customer of an earlier draw, and perhaps a new table, to what a later draw sees."""
    if level.restaurant == earlier.restaurant:
        level.process.customers += 1
        level.process.tables += opens
        if level.dish == earlier.dish:
            level.customers += 1
            level.tables += opens


cdef Weight joint(const Draw* draws, int count, int levels) noexcept nogil:
    """The probability of the draws, with their seating summed out."""
    cdef Weight[3] ways
    weigh_ways(draws, count, levels, ways)
    cdef Weight either = total(ways[0], ways[1])
    return total(either, ways[2]) if levels == 2 else either


@cython.final
cdef class SeatedMoves(Moves):
    """There is a restaurant for each label, and then, given a `backoff`, one for each family."""

    cdef int levels  # 2 with families, else 1
    cdef const int32_t[::1] shared_restaurant  # by label
    cdef const int64_t[::1] symbol_change  # by production, once its label is taken away
    cdef const double[::1] log_base_change  # likewise

    def __init__(self, Scorer scorer not None, Restaurants restaurants not None, backoff):
        super().__init__(scorer, restaurants)
        self.levels, needed = 1, len(scorer.pairs.bitext.trees.labels)
        if backoff is not None:
            self.shared_restaurant, self.symbol_change, self.log_base_change = backoff
            self.levels, needed = 2, max(self.shared_restaurant) + 1
        if not restaurants.has_tables or len(restaurants) != needed:
            raise ValueError("each label and family needs a restaurant with tables")

    def seat_all(self, uint64_t seed):
        """Seat every rule in turn, at random."""
        cdef int64_t index
        cdef int node
        cdef Draw draw
        self.random = seeded(seed, 0)
        with nogil:
            for index in range(self.scorer.pairs.count):
                self.scorer.load(index)
                for node in range(self.scorer.pair.nodes):
                    if self.scorer.span[node].end:
                        draw = self._draw_at(self.scorer, node)
                        self._seat(&draw, 1)

    def seating(self):
        """For each dish, in order of first use: its number of tables, then their sizes."""
        cdef vector[Level] dishes
        cdef vector[double] log_bases
        cdef vector[int32_t] numbers
        cdef int32_t table
        cdef size_t dish
        self._list_dishes(dishes, log_bases)
        with nogil:
            for dish in range(dishes.size()):
                numbers.push_back(dishes[dish].tables)
                table = self._dish(dishes[dish].dish).oldest_table
                while table != NO_TABLE:
                    numbers.push_back(table_at(self.restaurants, table).customers)
                    table = table_at(self.restaurants, table).newer
        return drain(numbers)

    def restore(self, seating):
        """Seat every rule as `seating` once gave."""
        cdef vector[Level] dishes
        cdef vector[double] log_bases
        cdef int32_t table
        cdef size_t dish
        self._list_dishes(dishes, log_bases)
        numbers = iter(seating.tolist())
        for dish in range(dishes.size()):
            for _ in range(next(numbers)):
                table = self.restaurants.open_table(
                    dishes[dish].restaurant, dishes[dish].dish, log_bases[dish]
                )
                for _ in range(next(numbers) - 1):
                    self.restaurants.join(table)

    cdef int expand(self, Scorer scorer, const Outcomes* outcomes) except -1 nogil:
        cdef int above = outcomes.above, node = outcomes.node, count = outcomes.count, i
        cdef Draw[2] draws
        cdef const Split* split
        draws[0] = self._draw_at(scorer, above)
        self._unseat(&draws[0])
        if outcomes.current >= 0:
            draws[1] = self._draw_at(scorer, node)
            self._unseat(&draws[1])
        for i in range(count):
            split = &outcomes.splits[i]
            draws[0] = self._draw(
                scorer, above, split.parent, split.parent_base, outcomes.parent_nodes
            )
            draws[1] = self._draw(scorer, node, split.child, split.child_base, outcomes.child_nodes)
            self.weights[i] = joint(draws, 2, self.levels)
        cdef int merged_nodes = outcomes.parent_nodes + outcomes.child_nodes - 1
        draws[0] = self._draw(scorer, above, outcomes.merged, outcomes.merged_base, merged_nodes)
        self.weights[count] = joint(draws, 1, self.levels)
        cdef double weight = normalise(self.weights.data(), count + 1, self.inverse_temperature)
        cdef int chosen = choose(self.weights.data(), count + 1, weight, &self.random)
        if chosen != (count if outcomes.current < 0 else outcomes.current):
            scorer.set_span(node, outcomes.splits[chosen].span if chosen < count else Span(0, 0))
        draws[0] = self._draw_at(scorer, above)
        if chosen < count:
            draws[1] = self._draw_at(scorer, node)
        return self._seat(draws, 1 + (chosen < count))

    cdef int swap(self, Scorer scorer, const Swap* swap) except -1 nogil:
        cdef Draw[2][3] draws
        cdef Weight[2] weights
        cdef const Rule* kept
        cdef ScoredRule rule
        cdef int outcome, i
        for i in range(3):
            draws[0][i] = self._draw_at(scorer, swap.nodes[i])
            self._unseat(&draws[0][i])
        for outcome in range(2):
            for i in range(3):
                kept = &scorer.rules[swap.nodes[i]]
                rule = swap.swapped[i] if outcome else kept.scored
                draws[outcome][i] = self._draw(
                    scorer, swap.nodes[i], rule.key, rule.base, kept.fragment.nodes
                )
            weights[outcome] = joint(draws[outcome], 3, self.levels)
        outcome = choose(weights, 2, normalise(weights, 2, self.inverse_temperature), &self.random)
        self._seat(draws[outcome], 3)
        if outcome:
            scorer.exchange_spans(swap.nodes[1], swap.nodes[2])
        return 0

    cdef Draw _draw_at(self, Scorer scorer, int root) noexcept nogil:
        cdef const Rule* rule = &scorer.rules[root]
        return self._draw(scorer, root, rule.scored.key, rule.scored.base, rule.fragment.nodes)

    cdef Draw _draw(self, Scorer scorer, int root, Key key, Weight base, int length) noexcept nogil:
        cdef Draw draw
        cdef int32_t production = scorer.production[root]
        draw.level[0].dish, draw.level[0].restaurant = key, scorer.pair.label[root]
        draw.base = base
        if self.levels == 2:
            # The root's production is the first of `length` symbols, so it has that power.
            key += fragment_key(<Key>self.symbol_change[production] * scorer.powers[length])
            draw.level[1].dish = key
            draw.level[1].restaurant = self.shared_restaurant[draw.level[0].restaurant]
            multiply(&draw.base, exp(self.log_base_change[production]))
        self._look_up(&draw)
        return draw

    cdef inline const Dish* _dish(self, Key key) noexcept nogil:
        return dish_at(self.restaurants, find_dish(self.restaurants, key))

    cdef inline void _look_up(self, Draw* draw) noexcept nogil:
        cdef const Dish* dish
        cdef int k
        for k in range(self.levels):
            dish = self._dish(draw.level[k].dish)
            draw.level[k].customers, draw.level[k].tables = dish.customers, dish.tables
            draw.level[k].process = process_of(self.restaurants, draw.level[k].restaurant)[0]

    cdef int _unseat(self, const Draw* draw) except -1 nogil:
        if self.restaurants.unseat(draw.level[0].dish, &self.random) and self.levels == 2:
            self.restaurants.unseat(draw.level[1].dish, &self.random)
        return 0

    cdef int _seat(self, Draw* draws, int count) except -1 nogil:
        """Seat each rule given that the later ones are to follow."""
        cdef Weight[3] ways
        cdef const Level* level
        cdef int first, later, way, k, dish
        for first in range(count):
            for later in range(first, count):
                self._look_up(&draws[later])
            weigh_ways(draws + first, count - first, self.levels, ways)
            for k in range(self.levels):
                if ways[k].factor == 0:  # its scale must not push the others to 0
                    ways[k].scale = ways[self.levels].scale
            way = choose(ways, self.levels + 1, normalise(ways, self.levels + 1, 1), &self.random)
            for k in range(min(way + 1, self.levels)):
                level = &draws[first].level[k]
                if k < way:
                    self.restaurants.open_table(
                        level.restaurant, level.dish, logarithm(draws[first].base)
                    )
                else:
                    dish = find_dish(self.restaurants, level.dish)
                    self.restaurants.join(self.restaurants.draw_table(dish, &self.random))
        return 0

    cdef int _list_dishes(self, vector[Level]& dishes, vector[double]& log_bases) except -1:
        """In order of first use, which does not depend on where they lie in memory."""
        cdef KeyIndex seen = KeyIndex()
        cdef Draw draw
        cdef int64_t index
        cdef int node, k
        with nogil:
            for index in range(self.scorer.pairs.count):
                self.scorer.load(index)
                for node in range(self.scorer.pair.nodes):
                    if self.scorer.span[node].end:
                        draw = self._draw_at(self.scorer, node)
                        for k in range(self.levels):
                            if <size_t>seen.number(draw.level[k].dish) == dishes.size():
                                dishes.push_back(draw.level[k])
                                log_bases.push_back(logarithm(draw.base))
        return 0
