"""Trees, sentences and links as flat integer arrays.

Item i of a collection lies at `[start[i], start[i + 1])` in its arrays. Kernels index these
arrays unchecked, so a Bitext checks the invariants stated here when it is built.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpora._invariants import first_fault
from corpora.errors import StsgError

NO_WORD = -1
ROOT_LABEL = "TOP"
# Kernels keep positions within a pair in 16 bits.
MAX_WORDS = 10_000
MAX_NODES = 60_000


@dataclass(frozen=True)
class Trees:
    """Trees as arrays of nodes in preorder. A tree with no nodes stands for a failed parse.

    Words are not nodes: each is held by its own preterminal, a node of size 1. Node v's first
    child is v + 1, and its next sibling is v + size[v].

    Args:
        labels: Each label's spelling.
        words: Each word's spelling.
        start: Where each tree's nodes start, and then their number.
        label: Each node's label.
        size: The nodes in each node's subtree, itself included.
        word: Each preterminal's word, and NO_WORD at the other nodes.

    >>> from corpora import read_trees
    >>> trees = read_trees(["(NP (JJ cold) (NN tea))"])
    >>> trees.labels, trees.size.tolist(), trees.word.tolist()
    (['TOP', 'NP', 'JJ', 'NN'], [4, 3, 1, 1], [-1, -1, 0, 1])
    """

    labels: list[str]
    words: list[str]
    start: NDArray[np.int64]
    label: NDArray[np.int32]
    size: NDArray[np.int32]
    word: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.start) - 1


@dataclass(frozen=True)
class Sentences:
    """Token sequences.

    Args:
        words: Each word's spelling.
        start: Where each sentence's tokens start, and then their number.
        word: Each token's word.

    >>> from corpora import read_sentences
    >>> sentences = read_sentences(["a b", "b"])
    >>> sentences.words, sentences.word.tolist()
    (['a', 'b'], [0, 1, 1])
    """

    words: list[str]
    start: NDArray[np.int64]
    word: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.start) - 1


@dataclass(frozen=True)
class Links:
    """Word links, counted from 0 within their pair, distinct, sorted by string then tree word.

    Args:
        start: Where each pair's links start, and then their number.
        string: Each link's position in the string.
        tree: Its position among the tree's words.

    >>> len(Links(np.array([0, 2]), np.array([0, 1], np.int32), np.array([1, 0], np.int32)))
    1
    """

    start: NDArray[np.int64]
    string: NDArray[np.int32]
    tree: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.start) - 1


@dataclass(frozen=True)
class Bitext:
    """The usable pairs of a corpus.

    Every pair has a tree and a string, and every link is in range. As the readers make it, every
    tree is rooted in ROOT_LABEL, every pair has a link, and the vocabularies hold exactly what
    these pairs use.

    Args:
        trees: A tree for each pair.
        strings: Its translation.
        links: Their word links.
        position: Each pair's place in the input, from 0, skipped pairs included.

    >>> from corpora import read_bitext
    >>> read_bitext(["(())", "(A a)"], ["x", "y"], ["0-0", "0-0"]).bitext.position.tolist()
    [1]
    """

    trees: Trees
    strings: Sentences
    links: Links
    position: NDArray[np.int64]

    def __post_init__(self) -> None:
        trees, strings, links = self.trees, self.strings, self.links
        _require_columns("trees", len(self), trees.start, trees.label, trees.size, trees.word)
        _require_columns("strings", len(self), strings.start, strings.word)
        _require_columns("links", len(self), links.start, links.string, links.tree)
        if len(self.position) != len(self):
            raise StsgError(f"a Bitext of {len(self)} pairs has {len(self.position)} positions")
        if fault := first_fault(self, MAX_WORDS, MAX_NODES):
            raise StsgError(f"pair {fault[0] + 1} of the Bitext cannot be used: {fault[1]}")

    def __len__(self) -> int:
        return len(self.trees)


def unchecked_bitext(
    trees: Trees, strings: Sentences, links: Links, position: NDArray[np.int64]
) -> Bitext:
    """For pairs that were taken whole from a Bitext."""
    bitext = object.__new__(Bitext)
    vars(bitext).update(trees=trees, strings=strings, links=links, position=position)
    return bitext


def _require_columns(
    part: str, pairs: int, start: NDArray[np.int64], *columns: NDArray[np.int32]
) -> None:
    for array, kind in [(start, np.int64), *((column, np.int32) for column in columns)]:
        is_array = isinstance(array, np.ndarray) and array.dtype == kind and array.ndim == 1
        if not is_array or not np.asarray(array).flags.c_contiguous:
            raise StsgError(
                f"a Bitext's {part} need flat arrays: int64 starts, and otherwise int32"
            )
    if len(start) != pairs + 1 or pairs < 0:
        raise StsgError(f"a Bitext has {pairs} trees, but {part} for {len(start) - 1} pairs")
    if start[0] or (start[1:] < start[:-1]).any() or {start[-1]} != set(map(len, columns)):
        raise StsgError(f"the starts of a Bitext's {part} must rise from 0 to their arrays' length")
