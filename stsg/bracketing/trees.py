"""Target trees for a corpus that has no parser."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import NO_WORD, ROOT_LABEL, Links, Sentences, Trees
from stsg.bracketing._splitting import subtree_sizes
from stsg.bracketing.cohesion import cohesion

# Every node but the root has this label. Word classes as labels make the sampler's counts and the
# table sparser, and multiply the decoder's chart.
LABEL = "X"
# Further bracketings give a small corpus more rules. They are added up to this many words in all.
_WORDS_IN_ALL_VIEWS = 6_000_000


def _left_branching(target: Sentences, _: Links) -> NDArray[np.float32]:
    return -_right_branching(target, _)


def _right_branching(target: Sentences, _: Links) -> NDArray[np.float32]:
    first = np.repeat(target.start[:-1], np.diff(target.start))
    return (np.arange(len(first)) - first).astype(np.float32)


_COHESIONS: tuple[Callable[[Sentences, Links], NDArray[np.float32]], ...] = (
    cohesion,
    _left_branching,
    _right_branching,
)


def bracketed_views(target: Sentences, link_sets: Sequence[Links]) -> list[tuple[Trees, Links]]:
    """The trees and links to extract from: every set of links, each with a bracketing of its own,
    and on a small corpus further bracketings. The source is the links' string side."""
    affordable = _WORDS_IN_ALL_VIEWS // max(1, len(target.word))
    views = []
    for view in range(max(len(link_sets), min(len(_COHESIONS), affordable))):
        links = link_sets[view % len(link_sets)]
        by_gap = _COHESIONS[view % len(_COHESIONS)](target, links)
        views.append((bracket(target, links, by_gap), links))
    return views


def bracket(target: Sentences, links: Links, by_gap: NDArray[np.float32]) -> Trees:
    """Binary trees that follow the links. Where those leave a choice, a span is split before the
    token that has the least value in `by_gap`. An empty sentence gets an empty tree."""
    start, size = 2 * target.start, subtree_sizes(target.start, links, by_gap)
    word = np.full(len(size), NO_WORD, np.int32)
    word[size == 1] = target.word
    label = np.ones(len(size), np.int32)
    label[start[:-1][np.diff(start) > 0]] = 0
    return Trees([ROOT_LABEL, LABEL], target.words, start, label, size, word)
