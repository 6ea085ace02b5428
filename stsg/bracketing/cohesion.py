"""How firmly neighbouring target words belong together, as the corpus's links show it.

Where a pair is translated word by word, its links allow any tree. But the words of a phrase stay
close in translation, and those on either side of a major boundary often move apart. So the jump in
source position at each gap is predicted from the words around it, over the whole corpus.
"""

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Links, Sentences
from stsg.bracketing.word_classes import word_classes

_CLASSES = 64
_PRIOR_GAPS = 5  # that agree with the estimate so far, added to those seen in each context


def cohesion(target: Sentences, links: Links) -> NDArray[np.float32]:
    """For the gap before each token: minus the expected log jump between such words."""
    gaps, jumps = _jumps(target, links)
    word = target.word.astype(np.int64)
    word_class = word_classes(target, _CLASSES)[word]
    word_pair = np.unique(np.roll(word, 1) << 32 | word, return_inverse=True)[1]
    expected = np.full(len(word), jumps.sum() / max(1, len(jumps)), np.float32)
    # From the most general context to the most specific, each corrects what the others left.
    for context in (
        np.roll(word_class, 1) * _CLASSES + word_class,
        np.roll(word, 1),
        word,
        word_pair,
    ):
        size, seen = context.max(initial=0) + 1, context[gaps]
        error = np.bincount(seen, jumps - expected[gaps], size)
        expected += (error / (np.bincount(seen, minlength=size) + _PRIOR_GAPS))[context]
    return -expected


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
