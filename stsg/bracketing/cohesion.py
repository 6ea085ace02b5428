"""How firmly neighbouring target words belong together, as the corpus's links show it.

Where a pair is translated word by word, its links allow any tree. But the words of a phrase stay
close in translation, and those on either side of a major boundary often move apart. So the jump in
source position at each gap is predicted from the words around it, over the whole corpus.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Links, Sentences
from stsg.bracketing.word_classes import word_classes

_CLASSES = 64
_PRIOR_GAPS = 5  # that agree with the estimate so far, added to those seen in each context


def cohesion(target: Sentences, links: Links) -> NDArray[np.float32]:
    """For the gap before each token: minus the expected log jump between such words."""
    gaps, jumps = _jumps(target, links)
    expected = np.full(len(target.word), jumps.sum() / max(1, len(jumps)), np.float32)
    for context in _contexts(target):  # each corrects the error that the others left
        size, seen = context.max(initial=0) + 1, context[gaps]
        error = np.bincount(seen, jumps - expected[gaps], size)
        expected += (error / (np.bincount(seen, minlength=size) + _PRIOR_GAPS))[context]
    return -expected


def _contexts(target: Sentences) -> Iterator[NDArray[np.integer[Any]]]:
    """For the gap before each token, from the most general to the most specific: the classes on
    both sides, the word before, the word after, and both words."""
    word, before = target.word, np.roll(target.word, 1)
    classes = word_classes(target, _CLASSES)
    yield classes[before] * _CLASSES + classes[word]
    yield before
    yield word
    both = before.astype(np.int64) << 32 | word
    yield np.unique(both, return_inverse=True)[1]


def _jumps(target: Sentences, links: Links) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The gaps that have a linked word on either side in their sentence, and for each the log of
    1 + the distance between the mean source positions of the nearest two."""
    token = np.repeat(target.start[:-1], np.diff(links.start)) + links.tree
    link_counts = np.bincount(token)
    linked = np.flatnonzero(link_counts)
    position = (np.bincount(token, links.string)[linked] / link_counts[linked]).astype(np.float32)
    in_one_sentence = np.diff(np.searchsorted(target.start, linked, side="right")) == 0
    gaps_between = np.diff(linked)
    inside = np.flatnonzero(np.repeat(in_one_sentence, gaps_between))
    jumps = np.repeat(np.log1p(np.abs(np.diff(position))), gaps_between)
    return inside + linked[:1] + 1, jumps[inside]
