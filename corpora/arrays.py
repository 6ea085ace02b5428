"""Building, measuring and thinning the collections of corpora.bitext."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from corpora import scratch
from corpora._transform import count_words, keep_items, sort_links
from corpora._transform import first_uses as first_uses
from corpora._transform import gather_rows as gather_rows
from corpora._transform import renumber as renumber
from corpora.bitext import NO_WORD, ROOT_LABEL, Bitext, Links, Sentences, Trees

Mask = NDArray[np.bool_]
_Items = TypeVar("_Items", Trees, Sentences, Links)
_Text = TypeVar("_Text", bound=Trees | Sentences)


def starts(lengths: NDArray[np.integer[Any]] | Mask) -> NDArray[np.int64]:
    """The `start` array of items with these lengths."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def tree_lengths(trees: Trees) -> NDArray[np.int64]:
    """The number of words in each tree."""
    return count_words(trees.word, trees.start)


def tree_yields(trees: Trees) -> Sentences:
    """Each tree's words, numbered as in the trees."""
    word = scratch.joined((each[each != NO_WORD] for each in scratch.pieces(trees.word)), np.int32)
    return Sentences(trees.words, starts(tree_lengths(trees)), word)


def frequencies(sentences: Sentences) -> NDArray[np.int64]:
    """By word."""
    uses = np.zeros(len(sentences.words), np.int64)
    for piece in scratch.pieces(sentences.word):
        uses += np.bincount(piece, minlength=len(uses))
    return uses


def ranges_of(start: NDArray[np.int64], items: int = 1 << 20) -> list[range]:
    """Consecutive rows that have about so many items together. There is at least one range."""
    cuts = np.unique(np.searchsorted(start[:-1], np.arange(items, start[-1], items)))
    return [
        range(*ends)
        for ends in pairwise([0, *cuts[cuts < len(start) - 1].tolist(), len(start) - 1])
    ]


def some_sentences(sentences: Sentences, rows: range) -> Sentences:
    start = sentences.start[rows.start : rows.stop + 1]
    return Sentences(sentences.words, start - start[0], sentences.word[start[0] : start[-1]])


def own_words(
    values: NDArray[np.int32], words: list[str], tag_bits: int = 0, tag: int = 0
) -> tuple[NDArray[np.int32], list[str]]:
    """The values as `first_uses` renumbers them, and the words that they then stand for."""
    values = values.copy()
    used = first_uses(values, len(words), tag_bits, tag)
    return values, list(map(words.__getitem__, used.tolist()))


def with_own_words(text: _Text) -> _Text:
    """With only the words that it uses in its vocabulary."""
    word, words = own_words(text.word, text.words)
    return replace(text, words=words, word=word)


def flat_trees(sentences: Sentences, tag: str = "X") -> Trees:
    """Trees with every word right under the root. An empty sentence gives an empty tree."""
    label, size, word = (scratch.Growing(np.int32) for _ in range(3))
    for rows in ranges_of(sentences.start):
        some = some_sentences(sentences, rows)
        lengths = np.diff(some.start)
        firsts = some.start[:-1][lengths > 0]
        word.extend(at_nodes := np.insert(some.word, firsts, NO_WORD))
        size.extend(np.insert(np.ones_like(some.word), firsts, lengths[lengths > 0] + 1))
        label.extend(at_nodes != NO_WORD)
    lengths = np.diff(sentences.start)
    start = starts(lengths + (lengths > 0))
    return Trees(
        [ROOT_LABEL, tag], sentences.words, start, label.array(), size.array(), word.array()
    )


def joined_columns(parts: Iterable[Any], **dtypes: DTypeLike) -> list[NDArray[Any]]:
    """The `start` array of collections that follow one another, and then their named columns.

    One part is held at a time.
    """
    columns, lengths = {name: scratch.Growing(dtype) for name, dtype in dtypes.items()}, []
    for part in parts:
        lengths.append(np.diff(part.start))
        for name, column in columns.items():
            for piece in scratch.pieces(getattr(part, name)):
                column.extend(piece)
    return [starts(np.concatenate(lengths)), *(column.array() for column in columns.values())]


def joined_links(parts: Iterable[Links]) -> Links:
    return Links(*joined_columns(parts, string=np.int32, tree=np.int32))


def joined_sentences(first: Sentences, second: Sentences) -> Sentences:
    """One after the other, with words merged by name."""
    start, word = joined_columns([first, second], word=np.int32)
    word[len(first.word) :] += len(first.words)
    return Sentences(renumber(word, first.words + second.words), start, word)


def joined_trees(parts: Iterable[Trees]) -> Trees:
    """One after another, with labels and words merged by name. One part is held at a time."""
    labels, words, lengths = dict[str, int](), dict[str, int](), [np.zeros(0, np.int64)]
    label, size, word = (scratch.Growing(np.int32) for _ in range(3))
    for part in parts:
        for column, numbers, names, values in [
            (label, labels, part.labels, part.label),
            (word, words, part.words, part.word),
        ]:
            new = [numbers.setdefault(name, len(numbers)) for name in names]
            by_old = np.array([*new, NO_WORD], np.int32)
            for piece in scratch.pieces(values):
                column.extend(by_old[piece])
        size.extend(part.size)
        lengths.append(np.diff(part.start))
    start, by_node = starts(np.concatenate(lengths)), label.array()
    names = renumber(by_node, list(labels))
    return Trees(names, list(words), start, by_node, size.array(), word.array())


def joined(parts: Sequence[Bitext]) -> Bitext:
    """One after another. Labels are merged by name; words must be numbered alike in all."""
    trees, strings, links = zip(*((x.trees, x.strings, x.links) for x in parts), strict=True)
    if any((x.trees.words, x.strings.words) != (trees[0].words, strings[0].words) for x in parts):
        raise ValueError("the parts differ in their vocabularies")
    return Bitext(
        joined_trees(trees),
        Sentences(strings[0].words, *joined_columns(strings, word=np.int32)),
        joined_links(links),
        np.concatenate([part.position for part in parts]),
    )


def copied(items: _Items) -> _Items:
    """With arrays of its own, so that it can be thinned."""
    arrays = {name: x for name, x in vars(items).items() if isinstance(x, np.ndarray)}
    return replace(items, **{name: scratch.copy(x) for name, x in arrays.items()})  # type: ignore[arg-type]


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
