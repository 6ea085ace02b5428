"""Spells out rules from the places where they occur."""

cimport cython

import numpy as np

from stsg._keys cimport prefetch
from stsg._vectors cimport drain
from stsg.synchronous._pairs cimport find_preterminals, prefetch_items

PLACE = np.dtype([("choices", "i8"), ("pair", "i4"), ("root", "u2"), ("derivation", "u2")])


@cython.final
cdef class RuleSpeller:
    """Spells rules of these derivations of the pairs. It serves one thread at a time."""

    def __init__(self, Pairs pairs not None, derivations, shape):
        self.pairs, self.derivations = pairs, list(derivations)
        for each in self.derivations:
            self.spans.push_back(pairs.spans_in(each))
        self.flat, self.unary = shape.flat, shape.unary
        self.fragment.resize(3 * pairs.most_nodes)
        self.open_until.resize(pairs.most_nodes)
        self.word_leaf.assign(pairs.most_nodes, -1)
        self.preterminal.resize(pairs.most_tree_words)
        self.variable_node.resize(pairs.most_tree_words)
        self.string.resize(pairs.most_string_words)
        self.string_position.resize(pairs.most_string_words)
        self.variable_at.resize(pairs.most_string_words)

    def rules_at(self, const Place[:] places):
        """The rules' fragments, strings and links, each as starts and items."""
        cdef Py_ssize_t count = len(places), rule
        cdef int64_t[:, ::1] start = np.zeros((3, count + 1), np.int64)
        cdef vector[int32_t] fragments, strings, links
        cdef Place place
        with nogil:
            for rule in range(count):
                if rule + 8 < count:  # the places are scattered over the corpus
                    self.pairs.prefetch_place(places[rule + 8].pair)
                    self._look_ahead(places[rule + 4])
                place = places[rule]
                self.pair = self.pairs.at(place.pair)
                self.span = self.spans[place.derivation] + self.pair.first_node
                self._spell_fragment(place.root, place.choices)
                self._spell_string(place.root)
                self._add_links(place.root, links)
                append(fragments, self.fragment, self.fragment_length)
                append(strings, self.string, self.string_length)
                start[0, rule + 1] = fragments.size()
                start[1, rule + 1] = strings.size()
                start[2, rule + 1] = links.size()
        starts = np.asarray(start)
        return starts[0], drain(fragments), starts[1], drain(strings), starts[2], drain(links)

    cdef void _look_ahead(self, Place place) noexcept nogil:
        cdef Pair pair = self.pairs.at(place.pair)
        prefetch_items(pair.word, pair.nodes)
        prefetch_items(pair.label + place.root, 16)
        prefetch_items(pair.size + place.root, 16)
        prefetch_items(self.spans[place.derivation] + pair.first_node + place.root, 16)
        prefetch(pair.string)
        prefetch(pair.link_string)
        prefetch(pair.link_tree)

    cdef void _spell_fragment(self, int root, int64_t choices) noexcept nogil:
        """Also notes the leaves and variables, for the string and the links."""
        cdef const Pair* pair = &self.pair
        cdef int32_t* out = self.fragment.data()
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
        self.fragment_length = out - self.fragment.data()

    cdef void _spell_string(self, int root) noexcept nogil:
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

    cdef int _add_links(self, int root, vector[int32_t]& links) except -1 nogil:
        """Those that have both ends among the rule's words. A pair's are sorted by string."""
        cdef const Pair* pair = &self.pair
        cdef int link = 0, symbol, position, leaf, node
        find_preterminals(pair, self.preterminal.data())
        for symbol in range(self.string_length):
            if self.string[symbol] < 0:
                continue
            position = self.string_position[symbol]
            while link < pair.links and pair.link_string[link] <= position:
                leaf = self.word_leaf[self.preterminal[pair.link_tree[link]]]
                if (pair.link_string[link] == position) & (leaf >= 0):
                    links.push_back(leaf << 16 | symbol)
                link += 1
        for node in range(root, root + pair.size[root]):
            self.word_leaf[node] = -1
        return 0


cdef int append(vector[int32_t]& items, vector[int32_t]& new, int count) except -1 nogil:
    items.insert(items.end(), new.begin(), new.begin() + count)
    return 0
