"""Building, measuring and thinning the collections of corpora.bitext."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora._transform import count_words, keep_items, sort_links
from corpora._transform import renumber as renumber
from corpora.bitext import NO_WORD, ROOT_LABEL, Bitext, Links, Sentences, Trees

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


def flat_trees(sentences: Sentences, tag: str = "X") -> Trees:
    """Trees with every word right under the root. An empty sentence gives an empty tree."""
    lengths = np.diff(sentences.start)
    firsts = sentences.start[:-1][lengths > 0]
    word = np.insert(sentences.word, firsts, NO_WORD)
    size = np.insert(np.ones_like(sentences.word), firsts, lengths[lengths > 0] + 1)
    label = (word != NO_WORD).astype(np.int32)
    start = starts(lengths + (lengths > 0))
    return Trees([ROOT_LABEL, tag], sentences.words, start, label, size, word)


def joined(parts: Sequence[Bitext]) -> Bitext:
    """One after another. Labels are merged by name; words must be numbered alike in all."""
    trees, strings, links = zip(*((x.trees, x.strings, x.links) for x in parts), strict=True)
    if any((x.trees.words, x.strings.words) != (trees[0].words, strings[0].words) for x in parts):
        raise ValueError("the parts differ in their vocabularies")

    def columns(items: Sequence[Any], *names: str) -> list[NDArray[Any]]:
        start = starts(np.concatenate([np.diff(each.start) for each in items]))
        return [start, *(np.concatenate([getattr(each, name) for each in items]) for name in names)]

    node_start, label, size, word = columns(trees, "label", "size", "word")
    offsets = np.cumsum([0, *(len(each.labels) for each in trees[:-1])], dtype=np.int32)
    label += np.repeat(offsets, [len(each.label) for each in trees])
    labels = renumber(label, [name for each in trees for name in each.labels])
    return Bitext(
        Trees(labels, trees[0].words, node_start, label, size, word),
        Sentences(strings[0].words, *columns(strings, "word")),
        Links(*columns(links, "string", "tree")),
        np.concatenate([part.position for part in parts]),
    )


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
