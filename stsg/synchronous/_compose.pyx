"""Lists, counts and spells out the minimal and joined rules of derivations."""

cimport cython
from libc.stdint cimport uint16_t, uint32_t, uint64_t

import numpy as np

from stsg._key_index cimport KeyIndex
from stsg._keys cimport Key, extended, prefetch
from stsg._vectors cimport drain
from stsg.synchronous._base cimport fragment_key
from stsg.synchronous._pairs cimport find_owners, find_preterminals

cdef packed struct Place:
    int64_t choices
    int32_t pair
    uint16_t root
    uint16_t derivation

# While it is counted, a rule is only its keys and one place where it occurs.
cdef packed struct Tally:
    uint64_t source_key
    uint64_t target_key
    uint64_t rule_key
    Place place
    uint32_t count[2]  # in the first derivation, and in all the others together
    int32_t label

PLACE = np.dtype([("choices", "i8"), ("pair", "i4"), ("root", "u2"), ("derivation", "u2")])
TALLY = np.dtype([
    ("source_key", "u8"), ("target_key", "u8"), ("rule_key", "u8"), ("place", PLACE),
    ("count", "u4", 2), ("label", "i4"),
])

cdef struct Size:
    int rules
    int variables
    int tree_words
    int string_words


@cython.final
cdef class RuleSpeller:
    def __init__(self, Pairs pairs not None, derivations, shape):
        self.pairs, self.derivations = pairs, list(derivations)
        for each in self.derivations:
            self.spans.push_back(pairs.spans_in(each))
        self.flat, self.unary = shape.flat, shape.unary
        self.fragment.resize(3 * pairs.most_nodes)
        self.open_until.resize(pairs.most_nodes)
        self.leaf_node.resize(pairs.most_tree_words)
        self.variable_node.resize(pairs.most_tree_words)
        self.string.resize(pairs.most_string_words)
        self.string_position.resize(pairs.most_string_words)
        self.variable_at.resize(pairs.most_string_words)

    cdef void load(self, int64_t pair, int derivation) noexcept nogil:
        self.pair = self.pairs.at(pair)
        self.span = self.spans[derivation] + self.pair.first_node

    cdef void look_ahead(self, int64_t index, int derivation) noexcept nogil:
        cdef Pair pair = self.pairs.at(index)
        cdef int node
        for node in range(0, pair.nodes + 15, 16):
            prefetch(pair.label + node)
            prefetch(pair.size + node)
            prefetch(pair.word + node)
            prefetch(self.spans[derivation] + pair.first_node + node)
        prefetch(pair.string)
        prefetch(pair.link_string)
        prefetch(pair.link_tree)

    cdef bint must_join(self, int root, int node) noexcept nogil:
        """Whether `node`, left as a variable, would be all of a string side that may not be so."""
        return (
            not self.unary
            and self.span[node].begin == self.span[root].begin
            and self.span[node].end == self.span[root].end
        )

    cdef void spell(self, int root, int64_t choices) noexcept nogil:
        cdef int32_t* out = self.fragment.data()
        cdef int node = root, depth = 0, variables = 0, leaves = 0
        cdef bint joined
        while node < root + self.pair.size[root]:
            joined = True
            if self.span[node].end and node != root and not self.must_join(root, node):
                joined = choices & 1
                choices >>= 1
            if joined:
                if node == root or not self.flat:
                    out[0] = self.pair.label[node] << KIND_BITS | OPEN
                    out += 1
                    self.open_until[depth] = node + self.pair.size[node]
                    depth += 1
                if self.pair.word[node] >= 0:
                    out[0] = self.pair.word[node] << KIND_BITS | WORD
                    out += 1
                    self.leaf_node[leaves] = node
                    leaves += 1
                node += 1
            else:
                out[0] = self.pair.label[node] << KIND_BITS | VARIABLE
                out += 1
                self.leaf_node[leaves] = self.variable_node[variables] = node
                leaves += 1
                variables += 1
                self.variable_at[self.span[node].begin] = variables
                node += self.pair.size[node]
            while depth and self.open_until[depth - 1] == node:
                out[0] = CLOSE
                out += 1
                depth -= 1
        self.fragment_length, self.leaves = out - self.fragment.data(), leaves

        cdef int position = self.span[root].begin, length = 0, variable
        while position < self.span[root].end:
            variable = self.variable_at[position] - 1
            self.string_position[length] = position
            if variable < 0:
                self.string[length] = self.pair.string[position]
                position += 1
            else:
                self.string[length] = ~variable
                self.variable_at[position] = 0
                position = self.span[self.variable_node[variable]].end
            length += 1
        self.string_length = length

    def rules_at(self, places):
        """The rules' fragments, strings and links, each as starts and items."""
        return spell_rules(self, places)


@cython.final
cdef class RuleCounter:
    """Counts the rules of several derivations of each pair."""

    cdef RuleSpeller speller
    cdef Size limit
    cdef bint string_is_source
    cdef KeyIndex index
    cdef object tallies
    cdef Tally[::1] tally
    cdef int pair, derivation, root
    cdef vector[int32_t] next_rule  # by node: the first node from there on that has a span
    cdef vector[int32_t] node_owner, word_owner
    cdef vector[Size] size  # of the minimal rule at each node

    def __init__(self, RuleSpeller speller not None, limits, bint string_is_source):
        self.speller = speller
        if limits.rules + limits.variables > 60:
            raise ValueError("a joined rule's choices must fit in 64 bits")
        self.limit = Size(limits.rules, limits.variables, limits.words, limits.words)
        self.string_is_source = string_is_source
        self.index = KeyIndex()
        self.tally = self.tallies = np.zeros(1024, TALLY)
        self.next_rule.resize(speller.pairs.most_nodes + 1)
        self.node_owner.resize(speller.pairs.most_nodes)
        self.word_owner.resize(speller.pairs.most_string_words)

    def count(self):
        """The distinct rules, in the order that they first occur. The counter is then spent."""
        cdef int pair, derivation
        with nogil:
            for pair in range(self.speller.pairs.count):
                for derivation in range(<int>self.speller.spans.size()):
                    self.pair, self.derivation = pair, derivation
                    self.speller.load(pair, derivation)
                    self._measure_rules()
                    self._add_derivation()
        tallies, count = self.tallies, self.index.count
        self.tally = self.tallies = self.index = None
        tallies.resize(count, refcheck=False)
        return tallies

    cdef int _measure_rules(self) except -1 nogil:
        cdef const Pair* pair = &self.speller.pair
        cdef int node, position
        find_owners(pair, self.speller.span, self.node_owner.data(), self.word_owner.data())
        self.size.assign(pair.nodes, Size(1, 0, 0, 0))
        self.next_rule[pair.nodes] = pair.nodes
        for node in range(pair.nodes - 1, -1, -1):
            self.next_rule[node] = node if self.speller.span[node].end else self.next_rule[node + 1]
            self.size[self.node_owner[node]].tree_words += pair.word[node] >= 0
        for position in range(pair.length):
            self.size[self.word_owner[position]].string_words += 1
        return 0

    cdef int _add_derivation(self) except -1 nogil:
        cdef int root, node, end
        cdef Size size
        for root in range(self.speller.pair.nodes):
            if not self.speller.span[root].end:
                continue
            self.root, size = root, self.size[root]
            node, end = self.next_rule[root + 1], root + self.speller.pair.size[root]
            while node < end and self.speller.must_join(root, node):
                size = self._joined(size, node)
                node = self.next_rule[node + 1]
            size.rules = 1
            self._add_rule(0)
            if self.limit.rules > 1 and self._has_few_words(size):
                self._add_joined(node, end, size, 0, 1)
        return 0

    cdef inline Size _joined(self, Size size, int node) noexcept nogil:
        size.rules += 1
        size.tree_words += self.size[node].tree_words
        size.string_words += self.size[node].string_words
        return size

    cdef inline bint _has_few_words(self, Size size) noexcept nogil:
        return (
            size.tree_words <= self.limit.tree_words
            and size.string_words <= self.limit.string_words
        )

    cdef int _add_joined(
        self, int node, int end, Size size, int64_t choices, int64_t bit
    ) except -1 nogil:
        """Try both choices at `node` and at each node with a span after it."""
        cdef Size joined
        while node < end:
            if size.rules < self.limit.rules:
                joined = self._joined(size, node)
                if self._has_few_words(joined):
                    self._add_joined(self.next_rule[node + 1], end, joined, choices | bit, bit << 1)
            size.variables += 1
            if size.variables > self.limit.variables:
                return 0
            node = self.next_rule[node + self.speller.pair.size[node]]
            bit <<= 1
        return self._add_rule(choices) if choices else 0

    cdef int _add_rule(self, int64_t choices) except -1 nogil:
        self.speller.spell(self.root, choices)
        cdef Key tree = 0, string = 0
        cdef int i
        for i in range(self.speller.fragment_length):
            tree = extended(tree, self.speller.fragment[i] + 1)
        for i in range(self.speller.string_length):
            string = extended(string, <int64_t>self.speller.string[i] + (1LL << 32))
        cdef int32_t known = self.index.count
        cdef int32_t rule = self.index.number(fragment_key(tree) + string)
        if rule == known:
            if rule == self.tally.shape[0]:
                self._make_room()
            self._describe(&self.tally[rule], tree, string, choices)
        self.tally[rule].count[self.derivation > 0] += 1
        return 0

    cdef void _describe(self, Tally* tally, Key tree, Key string, int64_t choices) noexcept nogil:
        cdef const int32_t* label = self.speller.pair.label
        cdef int64_t symbol
        cdef int i
        tally.rule_key = (fragment_key(tree) + string) >> 64
        tally.source_key, tally.target_key = tree >> 64, string >> 64
        if self.string_is_source:  # then its variables have labels
            string = 0
            for i in range(self.speller.string_length):
                symbol = self.speller.string[i]
                if symbol < 0:
                    symbol = ~label[self.speller.variable_node[~symbol]]
                string = extended(string, symbol + (1LL << 32))
            tally.source_key, tally.target_key = string >> 64, tree >> 64
        tally.place = Place(choices, self.pair, self.root, self.derivation)
        tally.label = label[self.root]

    cdef int _make_room(self) except -1 with gil:
        # Resizing in place lets the system move pages, where a copy would need twice the memory.
        self.tally = None
        self.tallies.resize(len(self.tallies) * 5 // 4, refcheck=False)
        self.tally = self.tallies
        return 0


def spell_rules(RuleSpeller speller not None, const Place[:] places):
    """The rules' fragments, strings and links, each as starts and items."""
    cdef Py_ssize_t count = len(places), rule
    cdef int64_t[:, ::1] start = np.zeros((3, count + 1), np.int64)
    cdef vector[int32_t] fragments, strings, links
    cdef vector[int32_t] preterminal = vector[int32_t](speller.pairs.most_tree_words)
    with nogil:
        for rule in range(count):
            if rule + 8 < count:  # the places are scattered over the corpus
                speller.pairs.prefetch_place(places[rule + 8].pair)
                speller.look_ahead(places[rule + 4].pair, places[rule + 4].derivation)
            speller.load(places[rule].pair, places[rule].derivation)
            speller.spell(places[rule].root, places[rule].choices)
            append(fragments, speller.fragment.data(), speller.fragment_length)
            append(strings, speller.string.data(), speller.string_length)
            find_preterminals(&speller.pair, preterminal.data())
            append_links(links, speller, preterminal.data())
            start[0, rule + 1] = fragments.size()
            start[1, rule + 1] = strings.size()
            start[2, rule + 1] = links.size()
    starts = np.asarray(start)
    return starts[0], drain(fragments), starts[1], drain(strings), starts[2], drain(links)


cdef int append(vector[int32_t]& items, const int32_t* new, int count) except -1 nogil:
    cdef int i
    for i in range(count):
        items.push_back(new[i])
    return 0


cdef int append_links(
    vector[int32_t]& links, RuleSpeller speller, const int32_t* preterminal
) except -1 nogil:
    """The pair's links that have both ends among the words of the rule last spelled."""
    cdef const Pair* pair = &speller.pair
    cdef int link = 0, symbol, leaf, node
    for symbol in range(speller.string_length):
        if speller.string[symbol] < 0:
            continue
        while link < pair.links and pair.link_string[link] <= speller.string_position[symbol]:
            if pair.link_string[link] == speller.string_position[symbol]:
                node = preterminal[pair.link_tree[link]]
                for leaf in range(speller.leaves):
                    if speller.leaf_node[leaf] == node and not is_variable(speller, node):
                        links.push_back(leaf << 16 | symbol)
            link += 1
    return 0


cdef bint is_variable(RuleSpeller speller, int node) noexcept nogil:
    cdef int symbol
    for symbol in range(speller.string_length):
        if speller.string[symbol] < 0 and speller.variable_node[~speller.string[symbol]] == node:
            return True
    return False


def number_keys(const uint64_t[:] high, const uint64_t[:] low):
    """Each key's number, counting distinct keys in the order that they first occur."""
    if len(high) != len(low):
        raise ValueError("the halves differ in length")
    numbers = np.empty(len(high), np.int32)
    cdef int32_t[::1] out = numbers
    cdef KeyIndex index = KeyIndex()
    cdef Py_ssize_t i
    with nogil:
        for i in range(high.shape[0]):
            out[i] = index.number(<Key>high[i] << 64 | low[i])
    return numbers


Speller, Counter = RuleSpeller, RuleCounter
