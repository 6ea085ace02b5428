"""Precision, recall and F1 of a segmentation (Brent 1999; Goldwater, Griffiths & Johnson 2009)."""

from collections.abc import Set
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.errors import InputError
from corpora.inputs import excerpt
from corpora.text import UndecodableError
from stsg.adaptor.corpus import Corpus, CorpusSource, read_corpus


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


class Scores(NamedTuple):
    token: Score  # segments with both edges right
    boundary: Score  # those within a line
    lexicon: Score  # distinct segments


def score(gold: CorpusSource, predicted: CorpusSource, *, encoding: str = "utf-8") -> Scores:
    """Both have the same text on each line, with blanks between segments.

    `encoding` is the gold file's; stsg's own segmentations are always UTF-8.
    """
    right = read_corpus(gold, encoding=encoding)
    try:
        found = read_corpus(predicted)
    except UndecodableError as error:
        raise InputError(
            error.source, error.line, "a segmentation must be saved as UTF-8"
        ) from None
    tokens, boundaries = np.zeros(3, np.int64), np.zeros(3, np.int64)
    for line in range(_common_lines(right, found)):
        pair = right.tokens(line), found.tokens(line)
        if "".join(pair[0]) != "".join(pair[1]):
            texts = [excerpt(" ".join(segments)) for segments in pair]
            cause = f"{texts[1]} is not a segmentation of the text in {right.source}, {texts[0]}"
            raise InputError(found.source, line + 1, cause)
        edges = [list(accumulate(map(len, segments), initial=0)) for segments in pair]
        tokens += _overlap(*(set(pairwise(each)) for each in edges))
        boundaries += _overlap(*(set(each[1:-1]) for each in edges))
    lexicon = _overlap(set(right.lines.words), set(found.lines.words))
    return Scores(*(_score(*counts.tolist()) for counts in (tokens, boundaries, lexicon)))


def _common_lines(right: Corpus, found: Corpus) -> int:
    """Blank lines at the end do not count."""
    lengths = [int(np.argmax(corpus.lines.start)) for corpus in (right, found)]
    if lengths[0] == 0:
        raise InputError(right.source, None, "there is no segment in it")
    if lengths[0] != lengths[1]:
        cause = f"it has {lengths[1]:,} lines, and {right.source} has {lengths[0]:,}"
        raise InputError(found.source, None, cause)
    return lengths[0]


def _overlap(right: Set[object], found: Set[object]) -> NDArray[np.int64]:
    return np.array([len(right & found), len(right), len(found)])


def _score(both: int, right: int, found: int) -> Score:
    """Where there is nothing to find and nothing is found, all is right."""
    if right + found == 0:
        return Score(1.0, 1.0, 1.0)
    return Score(both / max(found, 1), both / max(right, 1), 2 * both / (right + found))
