"""Counts the minimal and composed rules of derivations, without spelling them.

Written as brackets, a fragment is its root's stretch of the whole tree's tokens, with one token in
place of each variable's stretch. Its string is the same of the sentence. So, from the hash of each
prefix of the tree and of the sentence, a rule's keys cost a few multiplications for each variable,
however large the rule is.

Samples mostly agree. So a rule is hashed only for the first derivation that has it in that place,
and counted for all that do. A subtree that an earlier one has whole is passed over.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

import numpy as np

from stsg._key_index cimport KeyIndex, prefetch_key
from stsg._keys cimport Key, extended, fill_powers, spliced
from stsg.synchronous._base cimport fragment_key
from stsg.synchronous._compose cimport CLOSE, OPEN, VARIABLE, WORD, must_join, token
from stsg.synchronous._pairs cimport Pair, Pairs, Span

from stsg.synchronous._compose import PLACE

TALLY = np.dtype([
    ("source_key", "u8"), ("target_key", "u8"), ("rule_key", "u8"), ("place", PLACE),
    ("count", "u4", 2), ("label", "i4"),
])

cdef enum:
    QUEUE = 32  # rules wait here while their entries of the index are fetched from memory
    GROUP = 32  # derivations that are compared with each other

ctypedef uint32_t Derivations  # some of a group, as bits

cdef struct Size:
    int rules  # minimal ones
    int variables
    int tree_words
    int string_words

cdef struct Node:
    int32_t parent
    int32_t first_token  # its subtree's stretch of the tree's tokens
    int32_t end_token
    int32_t owner  # the root of the minimal rule that it lies in
    int32_t next_rule  # the first node, from this one on, that has a span
    Size size  # of the minimal rule that it roots
    Derivations with_rule  # those that have that rule here too
    Derivations with_subtree  # those that agree on all of its subtree

cdef struct Occurrence:
    Key key
    Tally tally


cdef inline uint64_t tree_symbol(int32_t of_fragment) noexcept nogil:
    return of_fragment + 1


cdef inline uint64_t string_symbol(int64_t symbol) noexcept nogil:
    """Of a word, or of a variable as a negative number."""
    return symbol + (1LL << 32)


@cython.final
cdef class RuleCounter:
    """Counts the rules of several derivations of each pair, in bounded memory."""

    cdef Pairs pairs
    cdef list derivations  # kept alive for `spans`
    cdef vector[Span*] spans
    cdef bint flat, unary, adjacent  # as in RuleShape
    cdef bint string_is_source
    cdef Size limit
    cdef int64_t most_rules  # of one derivation of one pair
    cdef vector[Key] powers

    cdef Pair pair
    cdef const Span* span
    cdef Place place  # of the rule in hand
    cdef int64_t found  # rules so far, in this derivation of this pair
    cdef Derivations earlier  # than the one in hand
    cdef vector[Node] nodes
    cdef vector[Derivations] agreeing  # by node: those that give it the same span
    cdef vector[Key] tree_prefix, string_prefix  # the hash of the first k tokens, and words
    cdef vector[int32_t] variables  # the rule's, as nodes in the tree's order
    cdef vector[int32_t] by_position  # their numbers, in the string's order

    cdef Occurrence queue[QUEUE]
    cdef int queued
    cdef KeyIndex index  # numbers the tallies
    cdef Tally[::1] tallies
    cdef object take

    def __init__(self, Pairs pairs not None, derivations, shape, limits, bint string_is_source):
        if limits.rules + limits.variables > 60:
            raise ValueError("a joined rule's choices must fit in 64 bits")
        self.pairs, self.derivations = pairs, list(derivations)
        for each in self.derivations:
            self.spans.push_back(pairs.spans_in(each))
        self.flat, self.unary, self.adjacent = shape.flat, shape.unary, shape.adjacent
        self.string_is_source = string_is_source
        self.limit = Size(limits.rules, limits.variables, limits.words, limits.words)
        fill_powers(self.powers, max(3 * pairs.most_nodes, pairs.most_string_words))
        self.nodes.resize(pairs.most_nodes + 1)
        self.agreeing.resize(pairs.most_nodes)
        self.tree_prefix.resize(3 * pairs.most_nodes + 1)
        self.string_prefix.resize(pairs.most_string_words + 1)
        self.variables.resize(pairs.most_tree_words)
        self.by_position.resize(pairs.most_tree_words)

    def count(self, take, Py_ssize_t batch, int64_t most_rules):
        """Call `take` with each batch of at most so many tallies. It must copy what it keeps.

        A batch has distinct rules, in the order that they first occur. If a derivation of a pair
        has more than `most_rules`, OverflowError is raised with the pair's number.
        """
        cdef int pair, derivation
        self.take, self.most_rules = take, most_rules
        self.index = KeyIndex(min(batch, self.pairs.total_nodes))
        self.tallies, self.queued = np.empty(max(1, batch), TALLY), 0
        with nogil:
            for pair in range(self.pairs.count):
                self.pair = self.pairs.at(pair)
                self._hash_prefixes()
                for derivation in range(<int>self.spans.size()):
                    self.place.pair, self.place.derivation = pair, derivation
                    self.span = self.spans[derivation] + self.pair.first_node
                    self._compare_derivations()
                    if not self._is_repeat(0):
                        self._measure_rules()
                        self._add_derivation()
            self._count_queue()
            self._hand_over()

    cdef void _hash_prefixes(self) noexcept nogil:
        """A flat rule has no brackets but its root's, so then the tree's tokens are its words."""
        cdef const Pair* pair = &self.pair
        cdef Node* nodes = self.nodes.data()
        cdef Key* prefix = self.tree_prefix.data()
        cdef int node, innermost = -1, tokens = 0, position
        for node in range(pair.nodes):
            nodes[node].parent, nodes[node].first_token = innermost, tokens
            innermost = node
            if not self.flat:
                tokens = add_token(prefix, tokens, token(pair.label[node], OPEN))
            if pair.word[node] >= 0:
                tokens = add_token(prefix, tokens, token(pair.word[node], WORD))
            while innermost >= 0 and innermost + pair.size[innermost] == node + 1:
                if not self.flat:
                    tokens = add_token(prefix, tokens, CLOSE)
                nodes[innermost].end_token = tokens
                innermost = nodes[innermost].parent
        prefix = self.string_prefix.data()
        for position in range(pair.length):
            prefix[position + 1] = extended(prefix[position], string_symbol(pair.string[position]))

    cdef void _compare_derivations(self) noexcept nogil:
        """Finds those of its group that agree with the one in hand, at each node and below it."""
        cdef int count = self.pair.nodes, own = self.place.derivation, other, node
        cdef int first = own - own % GROUP, end = min(first + GROUP, <int>self.spans.size())
        cdef Derivations* agreeing = self.agreeing.data()
        cdef Node* nodes = self.nodes.data()
        cdef const Span* span
        cdef const Span* own_span = self.span
        cdef Derivations bit
        self.earlier = (<Derivations>1 << (own - first)) - 1
        for node in range(count):
            agreeing[node] = 0
        for other in range(first, end):
            span, bit = self.spans[other] + self.pair.first_node, <Derivations>1 << (other - first)
            for node in range(count):
                agreeing[node] |= bit * are_equal(span[node], own_span[node])
        for node in range(count):
            nodes[node].with_subtree = agreeing[node]
        for node in range(count - 1, 0, -1):
            nodes[nodes[node].parent].with_subtree &= nodes[node].with_subtree

    cdef inline bint _is_repeat(self, int node) noexcept nogil:
        return self.nodes[node].with_subtree & self.earlier != 0

    cdef void _measure_rules(self) noexcept nogil:
        cdef Node* nodes = self.nodes.data()
        cdef int node, owner, width, count = self.pair.nodes
        nodes[0].owner, nodes[0].with_rule = 0, self.agreeing[0]
        nodes[0].size = Size(1, 0, self.pair.word[0] >= 0, self.pair.length)
        for node in range(1, count):
            owner, width = nodes[nodes[node].parent].owner, self.span[node].end
            width -= self.span[node].begin
            nodes[node].size = Size(1, 0, 0, width)
            nodes[node].with_rule = self.agreeing[node]
            nodes[owner].with_rule &= self.agreeing[node]
            nodes[owner].size.variables += width > 0
            nodes[owner].size.string_words -= width
            nodes[node].owner = owner = node if width else owner
            nodes[owner].size.tree_words += self.pair.word[node] >= 0
        nodes[count].next_rule = count
        for node in range(count - 1, -1, -1):
            nodes[node].next_rule = node if self.span[node].end else nodes[node + 1].next_rule

    cdef int _add_derivation(self) except -1 nogil:
        cdef const Node* nodes = self.nodes.data()
        cdef int root = 0, first, node, end, count
        cdef Size size
        cdef Derivations having
        self.found = 0
        while root < self.pair.nodes:
            if self._is_repeat(root):
                root = nodes[root + self.pair.size[root]].next_rule
                continue
            self.place.root, size, having = root, nodes[root].size, nodes[root].with_rule
            first, end = nodes[root + 1].next_rule, root + self.pair.size[root]
            while first < end and must_join(self.span, root, first, self.unary):
                size = joined(size, nodes[first].size)
                having &= nodes[first].with_rule
                first = nodes[first + 1].next_rule
            size.rules, node = 1, first
            for count in range(size.variables):
                self.variables[count] = node
                node = nodes[node + self.pair.size[node]].next_rule
            self._add_rule(0, size.variables, having)
            if self.limit.rules > 1 and self._may_fit(size):
                self._add_joined(first, end, size, having, 0, 0, 1)
            root = nodes[root + 1].next_rule
        return 0

    cdef inline bint _may_fit(self, Size size) noexcept nogil:
        """Further joins take no word away, and at most one variable each."""
        return (
            (size.tree_words <= self.limit.tree_words)
            & (size.string_words <= self.limit.string_words)
            & (size.variables - (self.limit.rules - size.rules) <= self.limit.variables)
        )

    cdef int _add_joined(
        self, int node, int end, Size size, Derivations having, int kept, int64_t choices,
        int64_t bit,
    ) except -1 nogil:
        """Try both choices at `node`, which has `bit`, and at each later node with a span.

        So far `kept` nodes have been left as variables, and `having` have all the joined rules.
        """
        cdef Size larger
        while node < end:
            larger = joined(size, self.nodes[node].size)
            if (larger.rules <= self.limit.rules) & self._may_fit(larger):
                self._add_joined(
                    self.nodes[node + 1].next_rule, end, larger,
                    having & self.nodes[node].with_rule, kept, choices | bit, bit << 1,
                )
            if kept == self.limit.variables:
                return 0
            self.variables[kept] = node
            kept += 1
            node = self.nodes[node + self.pair.size[node]].next_rule
            bit <<= 1
        return self._add_rule(choices, kept, having) if choices else 0

    cdef inline int _add_rule(
        self, int64_t choices, int variables, Derivations having
    ) except -1 nogil:
        self.found += 1
        if self.found > self.most_rules:
            with gil:
                raise OverflowError(self.place.pair)
        if having & self.earlier:
            return 0
        return self._queue_rule(choices, variables, set_bits(having))

    cdef int _queue_rule(self, int64_t choices, int variables, int copies) except -1 nogil:
        self._order_variables(variables)
        if not self.adjacent and self._has_adjacent(variables):
            return 0
        cdef Key tree = self._tree_key(variables), string = self._string_key(variables, False)
        cdef Occurrence* rule = &self.queue[self.queued]
        rule.key = fragment_key(tree) + string
        prefetch_key(self.index, rule.key)
        rule.tally.rule_key = rule.key >> 64
        if self.string_is_source:
            rule.tally.source_key = self._string_key(variables, True) >> 64
            rule.tally.target_key = tree >> 64
        else:
            rule.tally.source_key, rule.tally.target_key = tree >> 64, string >> 64
        rule.tally.place = self.place
        rule.tally.place.choices = choices
        rule.tally.count = [self.place.derivation == 0, copies - (self.place.derivation == 0)]
        rule.tally.label = self.pair.label[self.place.root]
        self.queued += 1
        return self._count_queue() if self.queued == QUEUE else 0

    cdef inline void _order_variables(self, int count) noexcept nogil:
        """By insertion, since they are few and mostly in order."""
        cdef const int32_t* variables = self.variables.data()
        cdef int32_t* order = self.by_position.data()
        cdef int new, at, begin
        for new in range(count):
            at, begin = new, self.span[variables[new]].begin
            while at and self.span[variables[order[at - 1]]].begin > begin:
                order[at] = order[at - 1]
                at -= 1
            order[at] = new

    cdef inline bint _has_adjacent(self, int variables) noexcept nogil:
        cdef int rank, end = -1
        cdef Span span
        for rank in range(variables):
            span = self.span[self.variables[self.by_position[rank]]]
            if span.begin == end:
                return True
            end = span.end
        return False

    cdef inline Key _tree_key(self, int variables) noexcept nogil:
        cdef const Key* prefix = self.tree_prefix.data()
        cdef const Key* powers = self.powers.data()
        cdef const Node* nodes = self.nodes.data()
        cdef int root = self.place.root, at = nodes[root].first_token, number, node
        cdef Key key = 0
        if self.flat:
            key = extended(key, tree_symbol(token(self.pair.label[root], OPEN)))
        for number in range(variables):
            node = self.variables[number]
            key = spliced(key, prefix, at, nodes[node].first_token, powers)
            key = extended(key, tree_symbol(token(self.pair.label[node], VARIABLE)))
            at = nodes[node].end_token
        key = spliced(key, prefix, at, nodes[root].end_token, powers)
        return extended(key, tree_symbol(CLOSE)) if self.flat else key

    cdef inline Key _string_key(self, int variables, bint labelled) noexcept nogil:
        """A variable is its number or, as a decoder of strings sees it, its label."""
        cdef const Key* prefix = self.string_prefix.data()
        cdef const Key* powers = self.powers.data()
        cdef int at = self.span[self.place.root].begin, rank, number, node
        cdef Key key = 0
        for rank in range(variables):
            number = self.by_position[rank]
            node = self.variables[number]
            key = spliced(key, prefix, at, self.span[node].begin, powers)
            key = extended(key, string_symbol(~(self.pair.label[node] if labelled else number)))
            at = self.span[node].end
        return spliced(key, prefix, at, self.span[self.place.root].end, powers)

    cdef int _count_queue(self) except -1 nogil:
        cdef const Occurrence* rule
        cdef int32_t known, number
        cdef int waiting
        for waiting in range(self.queued):
            if self.index.count == self.tallies.shape[0]:
                self._hand_over()
            rule, known = &self.queue[waiting], self.index.count
            number = self.index.number(rule.key)
            if number == known:
                self.tallies[number] = rule.tally
            else:
                self.tallies[number].count[0] += rule.tally.count[0]
                self.tallies[number].count[1] += rule.tally.count[1]
        self.queued = 0
        return 0

    cdef int _hand_over(self) except -1 with gil:
        self.take(self.tallies.base[: self.index.count])
        self.index.clear()
        return 0


cdef inline bint are_equal(Span a, Span b) noexcept nogil:
    return (a.begin == b.begin) & (a.end == b.end)


cdef inline int add_token(Key* prefix, int tokens, int32_t new) noexcept nogil:
    prefix[tokens + 1] = extended(prefix[tokens], tree_symbol(new))
    return tokens + 1


cdef inline Size joined(Size rule, Size below) noexcept nogil:
    """Once a minimal rule has taken the place of one of the rule's variables."""
    return Size(
        rule.rules + 1,
        rule.variables - 1 + below.variables,
        rule.tree_words + below.tree_words,
        rule.string_words + below.string_words,
    )
