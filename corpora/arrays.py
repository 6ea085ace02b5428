"""Building, measuring and thinning the collections of corpora.bitext."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora._transform import count_words, keep_items, renumber, sort_links
from corpora.bitext import NO_WORD, Bitext, Links, Sentences, Trees

Mask = NDArray[np.bool_]


def starts(lengths: NDArray[np.integer[Any]] | Mask) -> NDArray[np.int64]:
    """The `start` array of items with these lengths."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def tree_lengths(trees: Trees) -> NDArray[np.int64]:
    """The number of words in each tree."""
    return count_words(trees.word, trees.start)


def tree_yields(trees: Trees) -> Sentences:
    """Each tree's words, numbered as in the trees."""
    return Sentences(trees.words, starts(tree_lengths(trees)), trees.word[trees.word != NO_WORD])


def linked_words(bitext: Bitext, pairs: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The string word and the tree word of each link in the first `pairs` pairs."""
    links, strings, trees = bitext.links, bitext.strings, bitext.trees
    pairs = min(pairs, len(bitext))
    leaves = tree_yields(
        replace(trees, start=trees.start[: pairs + 1], word=trees.word[: trees.start[pairs]])
    )
    pair = np.repeat(np.arange(pairs), np.diff(links.start[: pairs + 1]))
    string_word = strings.word[strings.start[pair] + links.string[: len(pair)]]
    return string_word, leaves.word[leaves.start[pair] + links.tree[: len(pair)]]


def sorted_links(
    start: NDArray[np.int64], string: NDArray[np.int32], tree: NDArray[np.int32]
) -> Links:
    """Links from distinct ones in any order. The arrays are sorted in place."""
    sort_links(string, tree, start)
    return Links(start, string, tree)


def links_from_pairs(pairs: Iterable[Iterable[tuple[int, int]]]) -> Links:
    """Links from each sentence pair's (string word, tree word) positions."""
    lengths, flat = [], []
    for links in pairs:
        distinct = sorted(set(links))
        lengths.append(len(distinct))
        flat += distinct
    string, tree = np.array(flat, np.int32).reshape(-1, 2).T
    return Links(starts(np.array(lengths, np.int64)), string.copy(), tree.copy())


# The thin_ functions work in place, so that a large corpus is never held twice: the collection
# given must not be used again. Items beyond the end of `keep` are dropped.


def thin_trees(trees: Trees, keep: Mask) -> Trees:
    start, (label, size, word) = _thin(trees.start, keep, trees.label, trees.size, trees.word)
    labels, words = renumber(label, trees.labels), renumber(word, trees.words)
    return Trees(labels, words, start, label, size, word)


def thin_sentences(sentences: Sentences, keep: Mask) -> Sentences:
    start, (word,) = _thin(sentences.start, keep, sentences.word)
    return Sentences(renumber(word, sentences.words), start, word)


def thin_links(links: Links, keep: Mask) -> Links:
    start, (string, tree) = _thin(links.start, keep, links.string, links.tree)
    return Links(start, string, tree)


def _thin(
    start: NDArray[np.int64], keep: Mask, *columns: NDArray[np.int32]
) -> tuple[NDArray[np.int64], list[NDArray[np.int32]]]:
    kept_start = starts(np.diff(start)[: len(keep)][keep])
    for column in columns:
        keep_items(column, start, keep.view(np.uint8))
    return kept_start, [column[: kept_start[-1]] for column in columns]
