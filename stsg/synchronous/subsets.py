"""Some of a corpus's pairs, as a corpus of their own for the kernels.

Words keep their numbers but lose their spellings, which kernels never read and which would be
most of what is sent to a cluster.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import starts
from corpora.bitext import Bitext, Links, Sentences, Trees, unchecked_bitext

Rows = slice | NDArray[np.int64]


def items_of(start: NDArray[np.int64], rows: Rows) -> tuple[NDArray[np.int64], Rows]:
    """The `start` array of these rows, and where their items are. A slice gives a slice."""
    first, end = start[:-1][rows], start[1:][rows]
    kept_start = starts(end - first)
    if isinstance(rows, slice):
        return kept_start, slice(first[0], end[-1])
    return kept_start, np.repeat(first - kept_start[:-1], end - first) + np.arange(kept_start[-1])


def subset(bitext: Bitext, rows: Rows) -> tuple[Bitext, Rows]:
    """The pairs in `rows`, and where their nodes are in the whole."""
    trees, strings, links = bitext.trees, bitext.strings, bitext.links
    node_start, nodes = items_of(trees.start, rows)
    word_start, words = items_of(strings.start, rows)
    link_start, linked = items_of(links.start, rows)
    by_node = trees.label[nodes], trees.size[nodes], trees.word[nodes]
    unspelled: Any = [range(len(side.words)) for side in (trees, strings)]
    return unchecked_bitext(
        Trees(trees.labels, unspelled[0], node_start, *by_node),
        Sentences(unspelled[1], word_start, strings.word[words]),
        Links(link_start, links.string[linked], links.tree[linked]),
        bitext.position[rows],
    ), nodes


def spelled_subset(bitext: Bitext, rows: Rows) -> tuple[Bitext, Rows]:
    """As `subset`, with the whole's vocabularies."""
    part, nodes = subset(bitext, rows)
    trees = replace(part.trees, words=bitext.trees.words)
    strings = replace(part.strings, words=bitext.strings.words)
    return unchecked_bitext(trees, strings, part.links, part.position), nodes


def count_views(bitext: Bitext) -> int:
    """A corpus may hold all its pairs several times over, each with other links or other trees."""
    return int(np.count_nonzero(bitext.position == bitext.position[0]))


def view(bitext: Bitext, number: int) -> tuple[Bitext, Rows]:
    """One of the views, from 0, as `subset` gives it."""
    pairs = len(bitext) // count_views(bitext)
    return subset(bitext, slice(number * pairs, (number + 1) * pairs))
