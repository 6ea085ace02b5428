"""Reads sentence pairs: from two files, or from one as fast_align does."""

import os
import re
from typing import Any

import numpy as np

from corpora.bitext import Sentences
from corpora.errors import InputError, StsgError
from corpora.inputs import Input, Source
from corpora.options import CorpusOptions
from corpora.reading import read_sentences
from corpora.text import source_name

_SEPARATOR = re.compile(r"\|\|\|(?<![^ \t]\|\|\|)(?![^ \t])")


def read_sides(source: Source, target: Source | None, encoding: str) -> tuple[Sentences, Sentences]:
    """Equally many sentences of each side. Without `target`, each line has both."""
    if target is None:
        first, second = map(read_sentences, _split(Input(source, "pairs", encoding, _no_line)))
        name = _name(source, "the input")
    else:
        if all(isinstance(side, str) and side == "-" for side in (source, target)):
            raise StsgError("only one input can come from standard input (-)")
        options = CorpusOptions(encoding=encoding)
        first, second = read_sentences(source, options), read_sentences(target, options)
        name = _name(source, "the source")
        if max(_filled(first), _filled(second)) > min(len(first), len(second)):
            raise StsgError(
                f"{name} has {len(first):,} sentences, but {_name(target, 'the target')} has "
                f"{len(second):,}; they must translate each other line by line"
            )
    pairs = min(len(first), len(second))
    first, second = (Sentences(x.words, x.start[: pairs + 1], x.word) for x in (first, second))
    if not (np.diff(first.start) * np.diff(second.start)).any():
        raise InputError(name, None, "there is no pair with words on both sides")
    return first, second


def _split(text: Input) -> tuple[list[str], list[str]]:
    sources, targets = [], []
    for number, line in enumerate(text.lines(), 1):
        parts = _SEPARATOR.split(line) if line.strip(" \t") else ["", ""]
        if len(parts) != 2:
            cause = (
                f"expected source ||| target, but ||| stands between blanks {len(parts) - 1} "
                "times. The two languages may also be given as two files"
            )
            raise InputError(text.name, number, cause)
        sources.append(parts[0])
        targets.append(parts[1])
    return sources, targets


def _no_line(_item: Any) -> str:
    raise ValueError("expected a line of source ||| target, as no `target` is given")


def _filled(sentences: Sentences) -> int:
    """The number of sentences, without the blank lines at the end."""
    return int(np.searchsorted(sentences.start, sentences.start[-1]))


def _name(source: Source, otherwise: str) -> str:
    return source_name(source) if isinstance(source, str | os.PathLike) else otherwise
