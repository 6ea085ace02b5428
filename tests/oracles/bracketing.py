"""Word classes and bracketings, computed the obvious way."""

import math
from collections import Counter
from itertools import pairwise


def class_log_likelihood(sentences, class_of):
    """Of the sentences and their ends, under the best bigram model of these classes."""
    tokens = [None, *(word for sentence in sentences for word in [*sentence, None])]
    classes = [class_of.get(word) for word in tokens]
    words, unigrams, bigrams = Counter(tokens[1:]), Counter(classes[1:]), Counter(pairwise(classes))
    return sum(
        math.log(bigrams[before, own] / unigrams[before] * words[word] / unigrams[own])
        for word, (before, own) in zip(tokens[1:], pairwise(classes), strict=True)
    )


def exchanged(sentences, class_of, count, words):
    """The classes after each of `words` in turn has moved to its best one."""
    for word in words:
        for own in range(count):
            moved = class_of | {word: own}
            gain = class_log_likelihood(sentences, moved) - class_log_likelihood(
                sentences, class_of
            )
            if gain > 1e-6:
                class_of = moved
    return class_of


def is_consistent(links, first, end):
    inside = [source for source, target in links if first <= target < end]
    return not inside or all(
        first <= target < end for source, target in links if min(inside) <= source <= max(inside)
    )


def bracketing(links, cohesion, first, end, gaps=()):
    """Nested pairs of target positions. `links` are (source, target)."""
    if end - first == 1:
        return first
    if is_consistent(links, first, end):
        gaps = [
            gap
            for gap in range(first + 1, end)
            if is_consistent(links, first, gap) and is_consistent(links, gap, end)
        ] or ends_of_parts(links, first, end)
    gap = min((gap for gap in gaps if first < gap < end), key=cohesion.__getitem__)
    return bracketing(links, cohesion, first, gap, gaps), bracketing(
        links, cohesion, gap, end, gaps
    )


def ends_of_parts(links, first, end):
    ends = [first]
    while (at := ends[-1]) < end:
        proper = [to for to in range(at + 1, end + 1) if (at, to) != (first, end)]
        ends.append(max((to for to in proper if is_consistent(links, at, to)), default=at + 1))
    return ends


def jumps(links, length):
    """By gap, where there is a linked word on either side."""
    sources = [[source for source, target in links if target == at] for at in range(length)]
    mean = {at: sum(each) / len(each) for at, each in enumerate(sources) if each}
    return {
        gap: math.log1p(abs(mean[after] - mean[before]))
        for before, after in pairwise(mean)
        for gap in range(before + 1, after + 1)
    }
