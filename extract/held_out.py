"""Tuning and test sets: read, and checked against each other and the training text."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corpora.arrays import thin_sentences, thin_trees, tree_yields
from corpora.bitext import Bitext, Sentences, Trees
from corpora.brackets import with_plain_brackets
from corpora.convert import to_penn, to_tokens
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.options import CorpusOptions
from corpora.reading import read_sentences, read_trees
from corpora.text import source_name
from decoder_io.ngram.model import NgramModel
from extract.settings import TreeSide


class HeldOut(NamedTuple):
    source: Trees | Sentences  # not binarised
    references: list[Sentences]
    source_lines: list[str]  # just the words
    reference_lines: list[list[str]]
    source_checksum: str
    checksum: str


def read_held_out(
    part: str,
    source: Source | None,
    references: Sequence[Source],
    tree_side: TreeSide,
    options: CorpusOptions,
    size: int | None = None,
) -> HeldOut:
    """Read the set called `part`, or its first `size` sentences."""
    if source is None or not references:
        missing = "input" if source is None else "reference"
        raise StsgError(
            f"there is no {part} {missing}: give --{part}-{missing}, or a full --corpus"
        )
    for_strings = replace(options, encoding=options.strings_encoding or options.encoding)
    inputs: Trees | Sentences
    if tree_side == "source":
        inputs, for_references = read_trees(source, options), for_strings
    else:
        inputs, for_references = read_sentences(source, for_strings), options
    targets = [read_sentences(reference, for_references) for reference in references]
    if tree_side == "target":
        targets = list(map(with_plain_brackets, targets))

    count = max(map(_filled, [inputs, *targets]))
    for target, reference in zip(targets, references, strict=True):
        if min(len(inputs), len(target)) < count:
            raise StsgError(
                f"the {part} set is out of step: {_name(source, 'input')} has {_filled(inputs)} "
                f"sentences, but {_name(reference, 'reference')} has {_filled(target)} lines"
            )
    if not _filled(inputs) or not all(map(_filled, targets)):
        raise StsgError(f"the {part} set's input or one of its references is empty")
    count = min(count, size or count)
    targets = [thin_sentences(target, np.arange(len(target)) < count) for target in targets]
    if isinstance(inputs, Trees):
        inputs = thin_trees(inputs, np.arange(len(inputs)) < count)
        words, whole = lines_of(tree_yields(inputs)), [to_penn(inputs, n) for n in range(count)]
    else:
        inputs = thin_sentences(inputs, np.arange(len(inputs)) < count)
        words = whole = lines_of(inputs)
    lines = list(map(lines_of, targets))
    return HeldOut(inputs, targets, words, lines, _checksum([whole]), _checksum([whole, *lines]))


def read_text(source: Source, options: CorpusOptions) -> Sentences:
    """Sentences, without the blank lines at the end of the file."""
    text = read_sentences(source, options)
    return thin_sentences(text, np.arange(len(text)) < _filled(text))


def lines_of(sentences: Sentences) -> list[str]:
    return [" ".join(to_tokens(sentences, index)) for index in range(len(sentences))]


def sides(bitext: Bitext, tree_side: TreeSide) -> tuple[Sentences, Sentences]:
    """The source text and the target text."""
    texts = tree_yields(bitext.trees), bitext.strings
    return texts if tree_side == "source" else texts[::-1]


def _filled(items: Trees | Sentences) -> int:
    """How many there are, without the empty ones at the end."""
    return int(np.searchsorted(items.start, items.start[-1]))


def _name(source: Source, role: str) -> str:
    return source_name(source) if isinstance(source, str | Path) else f"the {role} given"


def _checksum(texts: list[list[str]]) -> str:
    return hashlib.sha256("\t".join(map("\n".join, texts)).encode()).hexdigest()


def _share_known(text: Sentences, vocabulary: list[str]) -> float:
    known = set(vocabulary)
    is_known = np.array([word in known for word in text.words], bool)
    return float(is_known[text.word].sum() / max(len(text.word), 1))


def require_direction(reference: Sentences, source: Sentences, target: Sentences) -> None:
    if _share_known(reference, source.words) > 0.25 + _share_known(reference, target.words):
        raise StsgError(
            "the reference is in the language to be translated from. With --tree-side target, the "
            "input is in the strings' language; with --tree-side source, the reference is"
        )


def require_language(lm: NgramModel, target: Sentences) -> None:
    if (share := _share_known(target, lm.words)) < 0.25:
        raise StsgError(
            f"the language model knows only {share:.0%} of the words in the run's target text. "
            "Is it of the other language, or tokenised differently?"
        )
