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
