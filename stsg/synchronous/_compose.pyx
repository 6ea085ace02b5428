"""Spells out rules from the places where they occur.

A *packed* rule is the lengths of its fragment, its string and its links, and then their items, as
in a RuleTable. An array of them can be cut and joined between any two.
"""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

import numpy as np

from stsg._keys cimport prefetch
from stsg._vectors cimport drain
from stsg.synchronous._pairs cimport find_preterminals, prefetch_items

PLACE = np.dtype([("choices", "i8"), ("pair", "i4"), ("root", "u2"), ("derivation", "u2")])

cdef enum:
    PARTS = 3
    USUAL_ITEMS = 40  # of a packed rule, or a little more


@cython.final
cdef class RuleSpeller:
    """Spells rules of these derivations of the pairs. It serves one thread at a time."""

    def __init__(self, Pairs pairs not None, derivations, shape):
        self.pairs, self.derivations = pairs, list(derivations)
        for each in self.derivations:
            self.spans.push_back(pairs.spans_in(each))
        self.flat, self.unary = shape.flat, shape.unary
        most_links = np.diff(pairs.bitext.links.start).max()
        self.spelling.resize(PARTS + 3 * pairs.most_nodes + pairs.most_string_words + most_links)
        self.open_until.resize(pairs.most_nodes)
        self.word_leaf.assign(pairs.most_nodes, -1)
        self.preterminal.resize(pairs.most_tree_words)
        self.variable_node.resize(pairs.most_tree_words)
        self.word_symbol.assign(pairs.most_string_words, -1)
        self.variable_at.resize(pairs.most_string_words)

    def rules_at(self, const Place[:] places):
        """The rules, packed, and where each starts."""
        cdef Py_ssize_t count = len(places), rule
        cdef int64_t[::1] start = np.zeros(count + 1, np.int64)
        cdef vector[int32_t] packed
        cdef int32_t* lengths = self.spelling.data()
        cdef int32_t* out
        cdef Place place
        with nogil:
            packed.reserve(USUAL_ITEMS * count)
            for rule in range(count):
                if rule + 8 < count:  # the places are scattered over the corpus
                    self.pairs.prefetch_place(places[rule + 8].pair)
                    self._look_ahead(places[rule + 4])
                place = places[rule]
                self.pair = self.pairs.at(place.pair)
                self.span = self.spans[place.derivation] + self.pair.first_node
                out = lengths + PARTS
                lengths[0] = self._spell_fragment(place.root, place.choices, out)
                out += lengths[0]
                lengths[1] = self._spell_string(place.root, out)
                out += lengths[1]
                lengths[2] = self._spell_links(place.root, out)
                packed.insert(packed.end(), lengths, out + lengths[2])
                start[rule + 1] = packed.size()
        return drain(packed), np.asarray(start)

    cdef void _look_ahead(self, Place place) noexcept nogil:
        cdef Pair pair = self.pairs.at(place.pair)
        prefetch_items(pair.word, pair.nodes)
        prefetch_items(pair.label + place.root, 16)
        prefetch_items(pair.size + place.root, 16)
        prefetch_items(self.spans[place.derivation] + pair.first_node + place.root, 16)
        prefetch(pair.string)
        prefetch(pair.link_string)
        prefetch(pair.link_tree)

    cdef int _spell_fragment(self, int root, int64_t choices, int32_t* out) noexcept nogil:
        """Also notes the leaves and variables, for the string and the links."""
        cdef const Pair* pair = &self.pair
        cdef const int32_t* first = out
        cdef int node = root, depth = 0, variables = 0, leaves = 0
        cdef bint joined
        while node < root + pair.size[root]:
            joined = True
            if self.span[node].end and node != root:
                if not must_join(self.span, root, node, self.unary):
                    joined = choices & 1
                    choices >>= 1
            if joined:
                if node == root or not self.flat:
                    out[0] = token(pair.label[node], OPEN)
                    out += 1
                    self.open_until[depth] = node + pair.size[node]
                    depth += 1
                if pair.word[node] >= 0:
                    out[0] = token(pair.word[node], WORD)
                    out += 1
                    self.word_leaf[node] = leaves
                    leaves += 1
                node += 1
            else:
                out[0] = token(pair.label[node], VARIABLE)
                out += 1
                self.variable_node[variables] = node
                leaves += 1
                variables += 1
                self.variable_at[self.span[node].begin] = variables
                node += pair.size[node]
            while depth and self.open_until[depth - 1] == node:
                out[0] = CLOSE
                out += 1
                depth -= 1
        return out - first

    cdef int _spell_string(self, int root, int32_t* out) noexcept nogil:
        cdef int position = self.span[root].begin, length = 0, variable
        while position < self.span[root].end:
            variable = self.variable_at[position] - 1
            if variable < 0:
                out[length] = self.pair.string[position]
                self.word_symbol[position] = length
                position += 1
            else:
                out[length] = ~variable
                self.variable_at[position] = 0
                position = self.span[self.variable_node[variable]].end
            length += 1
        return length

    cdef int _spell_links(self, int root, int32_t* out) noexcept nogil:
        """Those that have both ends among the rule's words. A pair's are sorted by string."""
        cdef const Pair* pair = &self.pair
        cdef Span span = self.span[root]
        cdef int link, symbol, leaf, count = 0
        find_preterminals(pair, self.preterminal.data())
        for link in range(pair.links):
            leaf = self.word_leaf[self.preterminal[pair.link_tree[link]]]
            symbol = self.word_symbol[pair.link_string[link]]
            out[count] = <uint32_t>leaf << 16 | symbol
            count += (leaf | symbol) >= 0
        memset(&self.word_leaf[root], -1, pair.size[root] * sizeof(int32_t))
        memset(&self.word_symbol[span.begin], -1, (span.end - span.begin) * sizeof(int32_t))
        return count


def unpack_rules(const int32_t[::1] packed, const Py_ssize_t[::1] row):
    """Fragments, strings and links, each as starts and items. The k-th rule goes to `row[k]`."""
    cdef Py_ssize_t count = row.shape[0], rule, part, length, at = 0
    lengths = np.zeros((PARTS, count + 1), np.int64)
    cdef int64_t[:, ::1] start = lengths
    cdef int64_t[::1] cursor = np.empty(count, np.int64)
    with nogil:
        for rule in range(count):
            cursor[row[rule]] = at + PARTS
            for part in range(PARTS):
                start[part, row[rule] + 1] = packed[at + part]
            at += PARTS + packed[at] + packed[at + 1] + packed[at + 2]
    starts = lengths.cumsum(axis=1, out=lengths)
    cdef int32_t[::1] items
    spelled = []
    for part in range(PARTS):
        items = array = np.empty(start[part, count], np.int32)
        spelled += [starts[part], array]
        with nogil:
            for rule in range(count):
                length = start[part, rule + 1] - start[part, rule]
                if length:
                    memcpy(
                        &items[start[part, rule]], &packed[cursor[rule]], length * sizeof(int32_t)
                    )
                cursor[rule] += length
    return spelled
