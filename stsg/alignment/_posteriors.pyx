"""Both directions' link posteriors for a run of pairs."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint16_t
from libcpp.vector cimport vector

from stsg.alignment._hmm cimport Hmm
from stsg.alignment._lexicon cimport Pair, Scorer

cdef struct Link:
    uint16_t source
    uint16_t target
    float forward
    float reverse

_LINK = np.dtype([("source", "u2"), ("target", "u2"), ("forward", "f4"), ("reverse", "f4")])


def link_posteriors(
    Scorer scorer, Hmm forward, Hmm reverse, source, target, counted, float least
):
    """The start, source, target, forward and reverse arrays of the links with a mean over `least`.

    `counted` is None for pairs that the scorer's counts do not include. Otherwise it has the start,
    source, target and weight arrays of the links by which they do.
    """
    cdef const int64_t[::1] source_start = source.start, target_start = target.start, own_start
    cdef const int32_t[::1] source_word = source.word, target_word = target.word
    cdef const uint16_t[::1] own_source, own_target
    cdef const float[::1] own_weight
    cdef Pair pair
    pair.counted, pair.links = counted is not None, 0
    if pair.counted:
        own_start, own_source, own_target, own_weight = counted
    cdef int64_t number, pairs = len(source)
    cdef int64_t[::1] start = np.zeros(pairs + 1, np.int64)
    cdef vector[Link] links
    with nogil:
        for number in range(pairs):
            pair.sources = source_start[number + 1] - source_start[number]
            pair.targets = target_start[number + 1] - target_start[number]
            if pair.sources and pair.targets:
                pair.source = &source_word[source_start[number]]
                pair.target = &target_word[target_start[number]]
                pair.links = own_start[number + 1] - own_start[number] if pair.counted else 0
                if pair.links:
                    pair.link_source = &own_source[own_start[number]]
                    pair.link_target = &own_target[own_start[number]]
                    pair.link_weight = &own_weight[own_start[number]]
                add_links(scorer, forward, reverse, &pair, least, links)
            start[number + 1] = links.size()
    found = np.frombuffer((<char*>links.data())[:links.size() * sizeof(Link)], _LINK)
    return np.asarray(start), *(found[name].copy() for name in _LINK.names)


cdef int add_links(
    Scorer scorer, Hmm forward, Hmm reverse, const Pair* pair, float least, vector[Link]& links
) except -1 nogil:
    scorer.score(pair)
    cdef float* to_target = scorer.forward.data()
    cdef float* to_source = scorer.reverse.data()
    forward.posteriors(
        to_target, pair.targets, 1, scorer.target.null.data(),
        pair.source, pair.sources, pair.targets,
    )
    reverse.posteriors(
        to_source, 1, pair.targets, scorer.source.null.data(),
        pair.target, pair.targets, pair.sources,
    )
    if not forward.reach:
        # Model 1 begins with all links equally likely, and long pairs must keep theirs too.
        least = min(least, 0.5 / max(pair.sources, pair.targets))
    cdef int i, j, at = 0
    for i in range(pair.sources):
        for j in range(pair.targets):
            if to_target[at] + to_source[at] > 2 * least:
                links.push_back(Link(i, j, to_target[at], to_source[at]))
            at += 1
