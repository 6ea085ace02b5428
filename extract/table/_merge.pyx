"""Deals tallies into buckets by their keys, and merges those of one rule."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

import numpy as np

from stsg._key_index cimport KeyIndex, prefetch_key
from stsg._keys cimport Key, prefetch
from stsg.synchronous._compose cimport Place
from stsg.synchronous._count cimport Tally, set_bits

from stsg.synchronous import PLACE

cdef enum:
    BUCKET_BITS = 12  # a key's bucket is its top bits
    AHEAD = 12  # items between a prefetch and its use

cdef packed struct Counted:
    Place place
    float count
    float source_count  # of all rules with its source side
    float target_count  # likewise; filled in last
    float usual_count  # these two, under the counting's usual weights
    float usual_source_count
    int32_t target  # its target side, among those that were merged with it
    uint16_t priority  # pruning drops the lowest first

cdef struct Side:
    uint64_t key
    double count[2]  # as a tally's

cdef struct Merged:  # a rule, with the counts of all its tallies
    const Tally* first
    double count[2]
    int32_t target

COUNTED = np.dtype([
    ("place", PLACE), ("count", "f4"), ("source_count", "f4"), ("target_count", "f4"),
    ("usual_count", "f4"), ("usual_source_count", "f4"), ("target", "i4"), ("priority", "u2"),
])
SIDE = np.dtype([("key", "u8"), ("count", "f8", 2)])
PRIORITIES = 1 << 16


def deal(records):
    """Sort records, stably, by the bucket of the key that is their first field.

    Returns them, where each bucket starts, and where each record went.
    """
    dealt, start = np.empty_like(records), np.zeros((1 << BUCKET_BITS) + 1, np.int32)
    places = np.empty(len(records), np.int32)
    cdef const uint64_t[:] key = records[records.dtype.names[0]]
    cdef const uint8_t[::1] source = records.view(np.uint8)
    cdef uint8_t[::1] target = dealt.view(np.uint8)
    cdef int32_t[::1] first = start, place = places
    cdef Py_ssize_t i, size = records.itemsize
    with nogil:
        for i in range(key.shape[0]):
            first[key[i] >> (64 - BUCKET_BITS)] += 1
        for i in range(1 << BUCKET_BITS):
            first[i + 1] += first[i]
        for i in range(key.shape[0] - 1, -1, -1):  # each bucket's end moves back to its start
            first[key[i] >> (64 - BUCKET_BITS)] -= 1
            place[i] = first[key[i] >> (64 - BUCKET_BITS)]
            memcpy(&target[place[i] * size], &source[i * size], size)
    return dealt, start, places


def merge(const Tally[::1] tallies, counting, int labels):
    """Merge all the tallies of some source sides, which are in the corpus's order for each rule.

    Returns the rules that `counting` keeps, by source key and then best first; all the rules'
    target sides; their counts by root label; and how many rules GHKM alone would keep.
    """
    cdef Py_ssize_t count = len(tallies), at = 0, kept = 0, of_ghkm = 0, from_ghkm
    cdef const Py_ssize_t[::1] order = np.argsort(tallies.base["source_key"].copy())
    counted_array, side_array = np.empty(count, COUNTED), np.empty(count, SIDE)
    cdef Counted[::1] counted = counted_array
    cdef Side[::1] sides = side_array
    cdef double[:, ::1] by_label = np.zeros((labels, 2))
    cdef double[2] weights = list(counting.weights), of_source
    cdef double[2] usual = list(counting.usual_weights or counting.weights)
    cdef double min_count = counting.min_count, mean
    cdef Py_ssize_t most = counting.max_translations or count
    cdef KeyIndex targets = KeyIndex(count // 2)
    cdef vector[pair[uint64_t, Py_ssize_t]] group  # one source side's tallies, with their rule keys
    cdef vector[Merged] rules
    cdef vector[pair[float, size_t]] ranking
    cdef Merged* rule
    cdef uint64_t source
    cdef size_t i
    cdef int k
    with nogil:
        while at < count:
            source = tallies[order[at]].source_key
            group.clear()
            while at < count and tallies[order[at]].source_key == source:
                if at + 2 * AHEAD < count:
                    prefetch(&tallies[order[at + 2 * AHEAD]])
                    prefetch_key(targets, <Key>tallies[order[at + AHEAD]].target_key << 64)
                group.push_back(pair[uint64_t, Py_ssize_t](tallies[order[at]].rule_key, order[at]))
                at += 1
            merge_group(&tallies[0], group, rules)
            of_source, from_ghkm = [0, 0], 0
            ranking.clear()
            for i in range(rules.size()):
                rule = &rules[i]
                rule.target = add_side(targets, &sides[0], rule.first.target_key, rule.count)
                for k in range(2):
                    of_source[k] += rule.count[k]
                    by_label[rule.first.label, k] += rule.count[k]
                from_ghkm += rule.count[0] > 0
                mean = weighed(rule.count, weights)
                if mean > 0 and mean >= min_count:
                    ranking.push_back(pair[float, size_t](-mean, i))  # ties go by rule key
            of_ghkm += min(from_ghkm, most)
            if ranking.size() > 1:
                sort(ranking.begin(), ranking.end())
            for i in range(min(ranking.size(), <size_t>most)):
                rule, mean = &rules[ranking[i].second], -ranking[i].first
                counted[kept] = Counted(
                    rule.first.place, mean, weighed(of_source, weights), 0,
                    weighed(rule.count, usual), weighed(of_source, usual), rule.target,
                    priority(rule.first, mean),
                )
                kept += 1
    counted = sides = None
    counted_array.resize(kept, refcheck=False)
    return counted_array, side_array[: targets.count], by_label.base, of_ghkm


def total_sides(const Side[::1] sides, weights):
    """For each side, the weighed count of all those with its key."""
    cdef Side[::1] distinct = np.empty(len(sides), SIDE)
    cdef int32_t[::1] number = np.empty(len(sides), np.int32)
    cdef float[::1] totals = np.empty(len(sides), np.float32)
    cdef double[2] weight = list(weights)
    cdef KeyIndex index = KeyIndex(len(sides) // 2)
    cdef Py_ssize_t i
    with nogil:
        for i in range(sides.shape[0]):
            # The keys lie in a narrow range, so their top bits would all choose the same entries.
            number[i] = add_side(index, &distinct[0], sides[i].key * SPREAD, sides[i].count)
        for i in range(sides.shape[0]):
            totals[i] = weighed(distinct[number[i]].count, weight)
    return totals.base


cdef uint64_t SPREAD = 0x9E3779B97F4A7C15ULL  # odd, so different keys stay different


cdef inline double weighed(const double* count, const double* weights) noexcept nogil:
    return count[0] * weights[0] + count[1] * weights[1]


cdef inline int merge_group(
    const Tally* tallies, vector[pair[uint64_t, Py_ssize_t]]& group, vector[Merged]& rules
) except -1 nogil:
    """Leaves the distinct rules in order of their keys, each with its earliest place."""
    cdef const Tally* tally
    cdef Merged* rule = NULL
    cdef size_t i
    if group.size() > 1:
        sort(group.begin(), group.end())
    rules.clear()
    for i in range(group.size()):
        tally = &tallies[group[i].second]
        if i == 0 or group[i].first != group[i - 1].first:
            rules.resize(rules.size() + 1)
            rule = &rules[rules.size() - 1]
            rule.first = tally
        rule.count[0] += tally.count[0]
        rule.count[1] += tally.count[1]
    return 0


cdef inline int32_t add_side(
    KeyIndex index, Side* sides, uint64_t key, const double* count
) except -1 nogil:
    """Add to the counts of the side with this key, and return its number."""
    cdef int32_t known = index.count, number = index.number(<Key>key << 64)
    if number == known:
        sides[number].key, sides[number].count = key, [0, 0]
    sides[number].count[0] += count[0]
    sides[number].count[1] += count[1]
    return number


cdef inline uint16_t priority(const Tally* rule, float count) noexcept nogil:
    """Pruning drops rare rules first, and composed ones sooner, since their pieces remain.

    A rule's worth, from 2⁻¹⁶ to 2¹⁵, is put on a logarithmic scale of 10 bits. A positive float
    already is one, roughly: its bits are an exponent, biased by 127, and then 23 of fraction, of
    which 5 are kept. Six bits of the key follow, to break the many ties without favour.
    """
    cdef float worth = count / sqrtf(set_bits(rule.place.choices) + 1)
    cdef uint32_t bits
    worth = min(max(worth, <float>(1.0 / (1 << 16))), <float>(1 << 15))
    memcpy(&bits, &worth, sizeof(bits))
    return ((bits >> (23 - 5)) - ((127 - 16) << 5)) << 6 | rule.rule_key >> (64 - 6)
