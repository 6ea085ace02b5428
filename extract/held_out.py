"""Tuning and test sets: read, and checked against each other and the training text."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import thin_sentences, thin_trees, tree_yields
from corpora.bitext import Bitext, Sentences, Trees
from corpora.brackets import with_plain_brackets
from corpora.convert import to_penn, to_tokens
from corpora.direction import STRING_TO_TREE, TREE_TO_STRING, Direction
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.options import CorpusOptions
from corpora.raw.lines import read_raw_lines
from corpora.reading import read_sentences, read_trees
from corpora.recipe import Recipe
from corpora.text import source_name
from decoder_io.ngram.model import NgramModel
from decoder_io.suitability import require_suitable


class HeldOut(NamedTuple):
    source: Trees | Sentences  # not binarised
    references: list[Sentences]
    source_lines: list[str]  # just the words
    reference_lines: list[list[str]]
    source_checksum: str
    checksum: str
    raw: "RawSet | None" = None  # what it was prepared from

    @property
    def given(self) -> Trees | Sentences | list[str]:
        """The input, as a user would give it to a model."""
        return self.raw.lines if self.raw else self.source

    @property
    def written(self) -> list[list[str]]:
        """The references, as a model's output is scored against them."""
        return self.raw.references if self.raw else self.reference_lines

    def input_for(self, recipe: Recipe) -> Trees | Sentences:
        return recipe.trees(self.source) if isinstance(self.source, Trees) else self.source


class RawSet(NamedTuple):
    """Lines of raw text, which wait for the recipe that is learned from the training text."""

    lines: list[str]
    references: list[list[str]]

    def prepared(self, recipe: Recipe, threads: int | None) -> HeldOut:
        assert recipe.raw
        source, target = recipe.raw.direction.source, recipe.raw.direction.target
        inputs = replace(recipe, binarize="none").apply(self.lines, source, threads=threads)
        targets = [recipe.sentences(each, target, threads=threads) for each in self.references]
        if not recipe.raw.direction.reads_trees:
            targets = list(map(with_plain_brackets, targets))
        held_out = _held_out(inputs, targets)
        return held_out._replace(source_checksum=_checksum([self.lines]), raw=self)


def read_held_out(
    part: str,
    source: Source,
    references: Sequence[Source],
    direction: Direction,
    options: CorpusOptions,
    size: int | None = None,
) -> HeldOut:
    """Read the trees and tokens of the set called `part`, or of its first `size` sentences."""
    for_strings = replace(options, encoding=options.strings_encoding or options.encoding)
    for_source, for_target = direction.orient(options, for_strings)
    inputs = (read_trees if direction.reads_trees else read_sentences)(source, for_source)
    targets = [read_sentences(reference, for_target) for reference in references]
    if not direction.reads_trees:
        targets = list(map(with_plain_brackets, targets))
    lengths = [np.diff(each.start) for each in (inputs, *targets)]
    count = _common_length(part, [source, *references], lengths, size)
    targets = [thin_sentences(target, np.arange(len(target)) < count) for target in targets]
    keep = np.arange(len(inputs)) < count
    if isinstance(inputs, Trees):
        return _held_out(thin_trees(inputs, keep), targets)
    return _held_out(thin_sentences(inputs, keep), targets)


def read_raw_set(
    part: str, source: Source, references: Sequence[Source], encoding: str, size: int | None = None
) -> RawSet:
    """The same for raw text."""
    texts = [read_raw_lines(each, encoding) for each in (source, *references)]
    lengths = [np.array([len(line.strip()) for line in lines]) for lines in texts]
    count = _common_length(part, [source, *references], lengths, size)
    return RawSet(texts[0][:count], [lines[:count] for lines in texts[1:]])


def _common_length(
    part: str, sources: list[Source], lengths: list[NDArray[np.int64]], most: int | None
) -> int:
    """How many sentences to use of an input and its references. Blank lines at the end are none."""
    filled = [len(np.trim_zeros(each, "b")) for each in lengths]
    for reference, its_lengths, lines in list(zip(sources, lengths, filled, strict=True))[1:]:
        if min(len(lengths[0]), len(its_lengths)) < max(filled):
            raise StsgError(
                f"the {part} set is out of step: {_name(sources[0], 'input')} has {filled[0]} "
                f"sentences, but {_name(reference, 'reference')} has {lines} lines"
            )
    if not all(filled):
        raise StsgError(f"the {part} set's input or one of its references is empty")
    return min(max(filled), most or max(filled))


def _held_out(inputs: Trees | Sentences, targets: list[Sentences]) -> HeldOut:
    if isinstance(inputs, Trees):
        words = lines_of(tree_yields(inputs))
        whole = [to_penn(inputs, index) for index in range(len(inputs))]
    else:
        words = whole = lines_of(inputs)
    lines = list(map(lines_of, targets))
    return HeldOut(inputs, targets, words, lines, _checksum([whole]), _checksum([whole, *lines]))


def read_text(source: Source, options: CorpusOptions) -> Sentences:
    """Sentences, without the blank lines at the end of the file."""
    text = read_sentences(source, options)
    return thin_sentences(text, np.arange(len(text)) < _filled(text))


def lines_of(sentences: Sentences) -> list[str]:
    return [" ".join(to_tokens(sentences, index)) for index in range(len(sentences))]


def sides(bitext: Bitext, direction: Direction) -> tuple[Sentences, Sentences]:
    """The source text and the target text."""
    return direction.orient(tree_yields(bitext.trees), bitext.strings)


def require_suitable_input(inputs: Trees | Sentences, training: Bitext) -> None:
    """Refuse input that the rules of this corpus would not match. Both are binarised alike."""
    direction = TREE_TO_STRING if isinstance(inputs, Trees) else STRING_TO_TREE
    words = direction.orient(training.trees.words, training.strings.words)
    require_suitable(inputs, training.trees.labels, *words, "the training corpus")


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


def require_direction(
    reference: Sentences, source: Sentences, target: Sentences, is_raw: bool
) -> None:
    if _share_known(reference, source.words) > 0.25 + _share_known(reference, target.words):
        advice = (
            "With --tree-side target, the input is in the strings' language; "
            "with --tree-side source, the reference is"
        )
        raise StsgError(
            "the reference is in the language to be translated from. "
            + ("It must be in the target's" if is_raw else advice)
        )


def require_language(lm: NgramModel, target: Sentences) -> None:
    if (share := _share_known(target, lm.words)) < 0.25:
        raise StsgError(
            f"the language model knows only {share:.0%} of the words in the run's target text. "
            "Is it of the other language, or tokenised differently?"
        )
