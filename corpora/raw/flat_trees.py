"""Putting tokens under trees, and under flat ones where there is no parse."""

from dataclasses import replace

import numpy as np

from corpora.arrays import starts, tree_lengths
from corpora.bitext import NO_WORD, ROOT_LABEL, Sentences, Trees

_TAG = "X"


def with_words(trees: Trees, tokens: Sentences) -> Trees:
    """Each tree that is not empty has a leaf for each of its tokens, which go in their place."""
    parsed = (tree_lengths(trees) > 0).repeat(tokens.start[1:] - tokens.start[:-1])
    word = trees.word.copy()
    word[word != NO_WORD] = tokens.word[parsed]
    return replace(trees, words=tokens.words, word=word)


def flat_where_failed(trees: Trees, tokens: Sentences) -> Trees:
    """In place of each empty tree, a root with all the sentence's tokens under it."""
    lengths = np.diff(tokens.start)
    added = np.where(tree_lengths(trees) < lengths, lengths + 1, 0)
    places, roots = trees.start[:-1].repeat(added), starts(added)[:-1][added > 0]
    labels = list(dict.fromkeys([*trees.labels, ROOT_LABEL, _TAG]))
    label, size, word = (np.full(len(places), v, np.int32) for v in (labels.index(_TAG), 1, 0))
    label[roots], size[roots], word[roots] = labels.index(ROOT_LABEL), added[added > 0], NO_WORD
    filled = Trees(
        labels,
        trees.words,
        starts(np.diff(trees.start) + added),
        np.insert(trees.label, places, label),
        np.insert(trees.size, places, size),
        np.insert(trees.word, places, word),
    )
    return with_words(filled, tokens)


def flat_trees(tokens: Sentences) -> Trees:
    nothing = np.empty(0, np.int32)
    empty = Trees([], [], np.zeros_like(tokens.start), nothing, nothing, nothing)
    return flat_where_failed(empty, tokens)
