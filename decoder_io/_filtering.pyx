"""Finds the rules whose source side occurs in some input.

Each rule is tried only where its rarest word, or its rarest production, stands in the input.
Inputs come in the table's own ids, with a word or label that it lacks as a larger id.
"""

from cython.operator cimport dereference
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from stsg.synchronous import rules

cdef int KIND_BITS = rules.KIND_BITS
cdef int KIND_MASK = (1 << rules.KIND_BITS) - 1
cdef int OPEN = rules.OPEN
cdef int CLOSE = rules.CLOSE
cdef int WORD = rules.WORD
cdef int VARIABLE = rules.VARIABLE

# Positions of words, or nodes in preorder, counted over the whole input.
ctypedef vector[int64_t] Places


cdef inline uint64_t extend(uint64_t key, int64_t token) noexcept nogil:
    """Hashes one more token into a key. A collision only adds places to try."""
    return (key ^ (key >> 29) ^ <uint64_t>(token + 1)) * 0x9E3779B97F4A7C15ULL


cdef inline Places* places_of(unordered_map[uint64_t, Places]& index, uint64_t key) noexcept nogil:
    found = index.find(key)
    if found == index.end():
        return NULL
    return &dereference(found).second


cdef class _StringMatcher:
    """Matches a string side, in which a variable stands for any one or more words."""

    cdef const int64_t[::1] start  # by sentence: its first position
    cdef const int32_t[::1] word  # by position
    cdef vector[int64_t] sentence  # by position
    cdef vector[Places] places  # by word
    cdef int64_t longest  # words in a sentence: a side of variables alone needs only room

    def __init__(self, start, word, size_t vocabulary_size):
        cdef int64_t sentence, at
        self.start, self.word = start, word
        self.places.resize(vocabulary_size + 1)
        for sentence in range(len(start) - 1):
            self.longest = max(self.longest, self.start[sentence + 1] - self.start[sentence])
            for at in range(self.start[sentence], self.start[sentence + 1]):
                self.sentence.push_back(sentence)
                self.places[self.word[at]].push_back(at)

    cdef bint occurs(self, const int32_t* side, int64_t size) noexcept nogil:
        cdef int64_t index, at, sentence, rarest = -1
        for index in range(size):
            if side[index] >= 0 and (
                rarest < 0 or self.places[side[index]].size() < self.places[side[rarest]].size()
            ):
                rarest = index
        if rarest < 0:
            return size <= self.longest
        for at in self.places[side[rarest]]:
            sentence = self.sentence[at]
            if self.fits(side + rarest, size - rarest, at, self.start[sentence + 1] - at, 1):
                if self.fits(side + rarest, rarest + 1, at, at + 1 - self.start[sentence], -1):
                    return True
        return False

    cdef bint fits(
        self, const int32_t* side, int64_t size, int64_t at, int64_t room, int step
    ) noexcept nogil:
        """Whether `size` symbols fit in the `room` words from `at`, walking by `step` (1 or -1).

        This is wildcard matching: each run of words takes the first place where it fits, since a
        later one only leaves less room. `run_symbol` and `run_used` are where the current run
        began, in the side and in the sentence. The run at the anchor cannot move.
        """
        cdef int64_t symbol = 0, used = 0, run_symbol = -1, run_used = 0
        while symbol < size:
            if room - used < size - symbol:
                return False
            if side[step * symbol] < 0:
                run_symbol, run_used = symbol + 1, used + 1
            elif side[step * symbol] != self.word[at + step * used]:
                if run_symbol < 0:
                    return False
                run_used += 1  # the variable before this run takes one more word
                symbol, used = run_symbol, run_used
                continue
            symbol += 1
            used += 1
        return True


cdef class _TreeMatcher:
    """Matches a fragment, whole or flat. Nodes are in preorder, so a first child comes next."""

    cdef const int32_t[::1] label  # by node
    cdef const int32_t[::1] size  # of its subtree, so `node + size` is the node after that
    cdef const int32_t[::1] word  # of a preterminal; otherwise negative
    cdef vector[int64_t] parent  # -1 at a root
    # Nodes, by the hash of their label with their children's labels or ~word.
    cdef unordered_map[uint64_t, Places] by_production
    cdef unordered_map[uint64_t, Places] by_word, by_label
    cdef vector[uint64_t] open_keys  # the productions so far of a fragment's unclosed nodes
    cdef Places reached, next_reached  # for `has_leaves`

    def __init__(self, label, size, word):
        cdef int64_t node, child
        cdef uint64_t key
        self.label, self.size, self.word = label, size, word
        self.parent.assign(len(label), -1)
        for node in range(len(label)):
            key = extend(0, self.label[node])
            if self.word[node] >= 0:
                key = extend(key, ~self.word[node])
                self.by_word[self.word[node]].push_back(node)
            child = node + 1
            while child < node + self.size[node]:
                self.parent[child] = node
                key = extend(key, self.label[child])
                child += self.size[child]
            self.by_production[key].push_back(node)
            self.by_label[self.label[node]].push_back(node)

    cdef bint occurs(self, const int32_t* fragment, int64_t size) noexcept nogil:
        """Tries the ancestor, `depth` levels up, of each node with the rarest production."""
        cdef Places* rarest = NULL
        cdef Places* places
        cdef int64_t index, node, depth = 0
        cdef int kind, symbol
        self.open_keys.clear()
        for index in range(size):
            kind, symbol = fragment[index] & KIND_MASK, fragment[index] >> KIND_BITS
            if kind == CLOSE:
                places = places_of(self.by_production, self.open_keys.back())
                self.open_keys.pop_back()
                if places == NULL:
                    return False
                if rarest == NULL or places.size() < rarest.size():
                    rarest, depth = places, self.open_keys.size()
                continue
            if index > 0:
                self.open_keys[self.open_keys.size() - 1] = extend(
                    self.open_keys.back(), ~symbol if kind == WORD else symbol
                )
            if kind == OPEN:
                self.open_keys.push_back(extend(0, symbol))
        for node in dereference(rarest):
            for _ in range(depth):
                node = self.parent[node] if node >= 0 else node
            if node >= 0 and self.matches(fragment, size, node):
                return True
        return False

    cdef bint matches(self, const int32_t* fragment, int64_t size, int64_t root) noexcept nogil:
        """Walks the fragment and the tree in step: `node` is the next child of `inside`."""
        cdef int64_t index, inside = self.parent[root], node = root
        cdef int64_t end = root + self.size[root]
        cdef int kind, symbol
        for index in range(size):
            kind, symbol = fragment[index] & KIND_MASK, fragment[index] >> KIND_BITS
            if kind == CLOSE:
                if node != inside + self.size[inside]:
                    return False
                inside = self.parent[inside]
            elif kind == WORD:
                if self.word[inside] != symbol:
                    return False
            elif node == end or self.parent[node] != inside or self.label[node] != symbol:
                return False
            elif kind == OPEN:
                inside, node = node, node + 1
            else:
                node += self.size[node]
        return True

    cdef bint occurs_flat(self, const int32_t* fragment, int64_t size) noexcept nogil:
        """Tries the nodes with the root's label or, if one is rarer, those above a word."""
        cdef int root = fragment[0] >> KIND_BITS
        cdef Places* rarest = places_of(self.by_label, root)
        cdef Places* places
        cdef int64_t index, node
        cdef bint climbs = False
        if rarest == NULL:
            return False
        for index in range(size):
            if fragment[index] & KIND_MASK == WORD:
                places = places_of(self.by_word, fragment[index] >> KIND_BITS)
                if places == NULL:
                    return False
                if places.size() < rarest.size():
                    rarest, climbs = places, True
        for node in dereference(rarest):
            while node >= 0:
                if self.label[node] == root and self.has_leaves(fragment, size, node):
                    return True
                node = self.parent[node] if climbs else -1
        return False

    cdef bint has_leaves(self, const int32_t* fragment, int64_t size, int64_t root) noexcept nogil:
        """Follows every node that can come next, in preorder, after the leaves so far."""
        cdef int64_t index, node, after, end = root + self.size[root]
        cdef int kind, symbol
        self.reached.assign(1, root)
        for index in range(1, size - 1):
            kind, symbol = fragment[index] & KIND_MASK, fragment[index] >> KIND_BITS
            self.next_reached.clear()
            for node in self.reached:
                while node < end:  # down the left edge
                    if (kind == WORD and self.word[node] == symbol) or (
                        kind == VARIABLE and self.label[node] == symbol and node != root
                    ):
                        after = node + self.size[node]
                        if not contains(self.next_reached, after):
                            self.next_reached.push_back(after)
                    node = end if self.size[node] == 1 else node + 1
            self.reached.swap(self.next_reached)
        return contains(self.reached, end)


cdef inline bint contains(Places& places, int64_t wanted) noexcept nogil:
    cdef int64_t place
    for place in places:
        if place == wanted:
            return True
    return False


def mark_strings(table, start, word, uint8_t[::1] matched):
    """Sets `matched` for each rule whose string side occurs in the sentences."""
    cdef _StringMatcher matcher = _StringMatcher(start, word, len(table.string_words))
    cdef const int64_t[::1] first = table.string_start
    cdef const int32_t[::1] symbols = table.string
    cdef Py_ssize_t rule
    with nogil:
        for rule in range(matched.shape[0]):
            matched[rule] = matcher.occurs(&symbols[first[rule]], first[rule + 1] - first[rule])


def mark_fragments(table, label, size, word, bint flat, uint8_t[::1] matched):
    """Sets `matched` for each rule whose fragment occurs in the trees."""
    cdef _TreeMatcher matcher = _TreeMatcher(label, size, word)
    cdef const int64_t[::1] first = table.fragment_start
    cdef const int32_t[::1] tokens = table.fragment
    cdef Py_ssize_t rule
    cdef int64_t length
    with nogil:
        for rule in range(matched.shape[0]):
            length = first[rule + 1] - first[rule]
            if flat:
                matched[rule] = matcher.occurs_flat(&tokens[first[rule]], length)
            else:
                matched[rule] = matcher.occurs(&tokens[first[rule]], length)
