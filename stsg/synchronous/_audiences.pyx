"""Which shards may want a rule. See _audiences.pxd."""

cimport cython
from libc.stdint cimport int64_t

import numpy as np

from stsg._random cimport scramble
from stsg.synchronous._pairs cimport Pair, Pairs, Span
from stsg.synchronous._scorer cimport Rule

cdef enum:
    MOST_BITS = 26  # of a row's number
    FEWEST_SHARDS = 4  # fewer want most rules each, so every audience is taken to be everyone

cdef enum Kind:  # of feature
    PRODUCTION
    STRING_WORD
    STRING_WORDS
    TREE_WORDS
    CHILD  # plus its number among its siblings


def find_audiences(Pairs pairs not None, const int32_t[::1] production, int shards, int block):
    """For shards that take `block` pairs each in turn."""
    if shards < FEWEST_SHARDS:
        return Audiences(shards, np.zeros(1 + sizeof(Audience), np.uint8))
    rows = 1 << min(MOST_BITS, (<object>pairs.total_nodes).bit_length())
    cdef uint8_t[::1] table = np.zeros(rows * row_width(shards) + sizeof(Audience), np.uint8)
    cdef Audiences audiences = Audiences(shards, table.base)
    cdef vector[uint32_t] places
    cdef const int32_t* own
    cdef int64_t index
    cdef uint32_t place
    cdef Audience row
    cdef Pair pair
    cdef int at
    with nogil:
        for index in range(pairs.count):
            pair, own = pairs.at(index), &production[pairs.node_start[index]]
            places.clear()
            list_pairs_in_tree(audiences, &pair, own, NULL, 0, places)
            for at in range(pair.nodes):
                places.push_back(place_of(audiences, PRODUCTION, own[at], 0))
            for at in range(pair.length):
                places.push_back(place_of(audiences, STRING_WORD, pair.string[at], 0))
            for at in range(1, pair.length):
                places.push_back(
                    place_of(audiences, STRING_WORDS, pair.string[at - 1], pair.string[at])
                )
            for place in places:
                prefetch_feature(audiences, place)
            for place in places:
                memcpy(&row, &table[place], sizeof(row))
                row |= 1ULL << index // block % shards % GROUPS
                memcpy(&table[place], &row, sizeof(row))
    return audiences


cdef int row_width(int shards) noexcept:
    return (min(shards, <int>GROUPS) + 7) // 8


@cython.final
cdef class Audiences:
    def __init__(self, int shards, table):
        cdef const uint8_t[::1] bits = table
        self.shards, self.table, self.bits, self.width = shards, table, &bits[0], row_width(shards)
        self.shift = 65 - (<object>((len(table) - sizeof(Audience)) // self.width)).bit_length()
        self.everyone = ~0ULL >> GROUPS - min(shards, <int>GROUPS)

    def __reduce__(self):
        """To be sent to a cluster's workers."""
        return Audiences, (self.shards, self.table)

    cdef int list_features(self, Scorer scorer, int root, vector[uint32_t]& places) except -1 nogil:
        """A feature is left out where a pair that includes it is listed."""
        cdef const Rule* rule = &scorer.rules[root]
        cdef uint32_t code, following
        cdef bint follows_word = False
        cdef int at
        if self.shards < FEWEST_SHARDS:
            return 0
        if rule.fragment.nodes == 1 + rule.fragment.variables:
            places.push_back(place_of(self, PRODUCTION, scorer.production[root], 0))
        else:
            list_pairs_in_tree(self, &scorer.pair, scorer.production, scorer.span, root, places)
        for at in range(rule.length):
            code, following = rule.symbols[at].code, rule.symbols[at + 1].code
            if code & following & 1:  # both are words
                places.push_back(place_of(self, STRING_WORDS, code >> 1, following >> 1))
            elif code & 1 and not follows_word:
                places.push_back(place_of(self, STRING_WORD, code >> 1, 0))
            follows_word = code & 1
        return 0


cdef int list_pairs_in_tree(
    Audiences audiences,
    const Pair* pair,
    const int32_t* production,
    const Span* span,
    int root,
    vector[uint32_t]& places,
) except -1 nogil:
    """Of the fragment at `root`, or without spans of the whole subtree."""
    cdef int node = root, child, kind, last_word = -1
    while node < root + pair.size[root]:
        if span != NULL and span[node].end and node != root:
            node, last_word = node + pair.size[node], -1
            continue
        if pair.size[node] == 1:
            if last_word >= 0:
                places.push_back(place_of(audiences, TREE_WORDS, last_word, production[node]))
            last_word = production[node]
        child, kind = node + 1, CHILD
        while child < node + pair.size[node]:
            if span == NULL or not span[child].end:
                places.push_back(place_of(audiences, kind, production[node], production[child]))
            child, kind = child + pair.size[child], kind + 1
        node += 1
    return 0


cdef inline uint32_t place_of(
    Audiences audiences, uint64_t kind, uint64_t one, uint64_t other
) noexcept nogil:
    cdef uint64_t hash = scramble((one << 32 | other) + kind * 0xD1342543DE82EF95ULL)
    return (hash >> audiences.shift) * audiences.width
