"""The word aligner's model, by enumeration and with dictionaries."""

from collections import Counter
from functools import cache
from itertools import pairwise, product

import numpy as np

from stsg.alignment import spelling

ALPHA, NULL_ALPHA, NULL = 5, 2, 0.2


def enumerate_alignments(scores, null_scores, words, jumps):
    """Posteriors as [given, emitted], expected jumps, and the likelihood.

    `scores` is [given, emitted]. Without `jumps`, this is Model 1.
    """
    given, emitted = scores.shape
    end, reach = given + 1, 0 if jumps is None else jumps.shape[1] // 2

    def cell(origin, to):
        row = min(words[origin - 1] + 1, len(jumps) - 1) if origin else 0
        return row, reach + max(-reach, min(reach, to - origin))

    @cache
    def jump(origin, to):
        if jumps is None:
            return (1 - NULL) / given
        cells = [cell(origin, each) for each in range(1, end + 1)]
        weights = [jumps[each] / cells.count(each) for each in cells]
        return (1 - NULL) * float(weights[to - 1] / sum(weights))

    posteriors, expected, total = np.zeros(scores.shape), Counter(), 0
    for alignment in product(range(given + 1), repeat=emitted):  # 0 is null
        path = [0, *filter(None, alignment), end]
        moves = list(pairwise(path))
        weight = np.prod([jump(*move) for move in moves])
        for j, i in enumerate(alignment):
            weight *= scores[i - 1, j] if i else NULL * null_scores[j]
        total += weight
        for j, i in enumerate(alignment):
            posteriors[i - 1, j] += weight * (i > 0)
        for move in moves if reach else ():
            expected[cell(*move)] += weight
    table = np.zeros((0, 0) if jumps is None else jumps.shape)
    for at, weight in expected.items():
        table[at] = weight / total
    return posteriors / total, table, total


def emission_scores(given, emitted, others, unlinked):
    """t(f | e) / p(f) as [given, emitted], and t(f | null) / p(f).

    `others` has each counted pair as (given words, emitted words, {(i, j): weight}), and `unlinked`
    is the share of all emitted words that have no link.
    """
    scores, null = np.ones((len(given), len(emitted))), np.ones(len(emitted))
    tokens = len(emitted) + sum(len(words) for _, words, _ in others)
    for cut in (spelling.stems, lambda word: [word]):

        def shares(word, cut=cut):
            return [(unit, 1 / len(cut(word))) for unit in cut(word)]

        count, emits, linked, frequency, own = (Counter() for _ in range(5))
        for es, fs, links in others:
            for v, share in (each for f in fs for each in shares(f)):
                frequency[v] += share
            for (i, j), weight in links.items():
                for (u, a), (v, b) in product(shares(es[i]), shares(fs[j])):
                    count[u, v] += weight * a * b
                    emits[u] += weight * a * b
                    linked[v] += weight * a * b
        for v, share in (each for f in emitted for each in shares(f)):
            own[v] += share
        if cut is not spelling.stems:
            for e, f in product(set(given), set(emitted)):
                count[e, f] += spelling_count(e, f)
        for j, f in enumerate(emitted):
            for i, e in enumerate(given):
                scores[i, j] = sum(
                    a
                    * b
                    * (count[u, v] * tokens / (frequency[v] + own[v]) + ALPHA * scores[i, j])
                    / (emits[u] + ALPHA)
                    for (u, a), (v, b) in product(shares(e), shares(f))
                )
            null[j] = sum(
                b
                * (max(frequency[v] - linked[v], 0) / unlinked + NULL_ALPHA * null[j])
                / (frequency[v] + NULL_ALPHA)
                for v, b in shares(f)
            )
    return scores, null


def spelling_count(first, second):
    @cache
    def common(a, b):
        if not (a and b):
            return 0
        return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))

    a, b = (tuple(spelling.letters(word)) for word in (first, second))
    similarity = common(a, b) / max(len(a), len(b)) if a[0] == b[0] else 0
    return (max(similarity - 0.4, 0) / 0.6) ** 2
