"""Precision, recall and F1 of a segmentation (Brent 1999; Goldwater, Griffiths & Johnson 2009)."""

from collections.abc import Iterator, Set
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.errors import InputError
from corpora.inputs import excerpt
from corpora.text import split_tokens
from stsg.adaptor.analyses import Entry, morphs_of, read_analyses
from stsg.adaptor.corpus import CorpusSource, read_text

_Pair = tuple[list[str], list[str]]  # the right segments of a text, and those found


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


class Scores(NamedTuple):
    token: Score  # segments with both edges right
    boundary: Score  # those within a line
    lexicon: Score  # distinct segments


def score(gold: CorpusSource, predicted: CorpusSource, *, encoding: str = "utf-8") -> Scores:
    """Score a segmentation. Counts are pooled over all lines or words.

    Args:
        gold: A file, or its lines: segments with blanks between them, or words with their analyses
            as in SIGMORPHON's and Morpho Challenge's files. The closest analysis of a word counts.
        predicted: The same text on each line or, for analysed words, those words among any others.
        encoding: The gold file's. stsg's own segmentations are always UTF-8.

    >>> score(["the dog s"], ["the dogs"]).boundary
    Score(precision=1.0, recall=0.5, f1=0.6666666666666666)
    >>> score(["dogs\\tdogs, dog s"], ["cat s", "dog s"]).boundary.f1
    1.0
    """
    right, found = read_text(gold, encoding, "gold lines"), read_text(predicted, None, "lines")
    entries = read_analyses(*right)
    pairs = _by_line(*right, *found) if entries is None else _by_word(right[0], entries, *found)
    tokens, boundaries = np.zeros(3, np.int64), np.zeros(3, np.int64)
    lexicons: tuple[set[str], set[str]] = set(), set()
    for pair in pairs:
        edges = list(map(_edges, pair))
        tokens += _overlap(*(set(pairwise(each)) for each in edges))
        boundaries += _overlap(*(set(each[1:-1]) for each in edges))
        for lexicon, segments in zip(lexicons, pair, strict=True):
            lexicon.update(segments)
    if not lexicons[0]:
        raise InputError(right[0], None, "there is no segment in it")
    return Scores(*(_score(*x.tolist()) for x in (tokens, boundaries, _overlap(*lexicons))))


def _by_line(gold_name: str, gold: list[str], name: str, lines: list[str]) -> Iterator[_Pair]:
    """Blank lines at the end do not count."""
    right, found = ([split_tokens(line) for line in each] for each in (gold, lines))
    for each in (right, found):
        while each and not each[-1]:
            each.pop()
    if right and len(right) != len(found):
        cause = f"it has {len(found):,} lines, and {gold_name} has {len(right):,}"
        raise InputError(name, None, cause)
    for line, pair in enumerate(zip(right, found, strict=False)):
        if "".join(pair[0]) != "".join(pair[1]):
            pair = morphs_of(gold[line]), morphs_of(lines[line])
        if "".join(pair[0]) != "".join(pair[1]):
            texts = [excerpt(" ".join(segments)) for segments in pair]
            cause = f"{texts[1]} is not a segmentation of the text in {gold_name}, {texts[0]}"
            raise InputError(name, line + 1, cause)
        yield pair


def _by_word(gold_name: str, gold: list[Entry], name: str, lines: list[str]) -> Iterator[_Pair]:
    entries = read_analyses(name, lines)
    predicted = map(morphs_of, lines) if entries is None else (x.analyses[0] for x in entries)
    found = {"".join(morphs): morphs for morphs in predicted}
    if missing := [entry for entry in gold if entry.word not in found]:
        cause = (
            f"it lacks {len(missing):,} of the {len(gold):,} words of {gold_name}, first "
            f"{excerpt(missing[0].word)}; `stsg adaptor parse` segments any list of words"
        )
        raise InputError(name, None, cause)
    for entry in gold:
        morphs = found[entry.word]
        yield min(entry.analyses, key=partial(_distance, morphs)), morphs


def _distance(one: list[str], other: list[str]) -> tuple[int, int]:
    """The boundaries that differ. Of two as close, the one that shares more comes first."""
    edges, others = set(_edges(one)), set(_edges(other))
    return len(edges ^ others), -len(edges & others)


def _edges(segments: list[str]) -> list[int]:
    return list(accumulate(map(len, segments), initial=0))


def _overlap(right: Set[object], found: Set[object]) -> NDArray[np.int64]:
    return np.array([len(right & found), len(right), len(found)])


def _score(both: int, right: int, found: int) -> Score:
    """Where there is nothing to find and nothing is found, all is right."""
    if right + found == 0:
        return Score(1.0, 1.0, 1.0)
    return Score(both / max(found, 1), both / max(right, 1), 2 * both / (right + found))
