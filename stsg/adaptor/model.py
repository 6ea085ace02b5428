"""What every learned adaptor grammar can do, however it was learned."""

import importlib
import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from corpora.errors import StsgError
from corpora.inputs import excerpt
from corpora.signatures import require_text
from stsg.adaptor.checks import suggestion
from stsg.adaptor.compiled import CompiledGrammar, compile_grammar
from stsg.adaptor.corpus import Corpus, CorpusSource, read_corpus, read_text, split_characters
from stsg.adaptor.grammar import Grammar
from stsg.adaptor.py_cfg import format_py_cfg
from stsg.adaptor.segments import segments
from stsg.adaptor.settings import MARKER, InputOptions
from stsg.adaptor.task import check_lengths, segment_labels
from stsg.adaptor.topics import fold_in
from stsg.adaptor.trees import Brackets, flat_tree, format_tree, to_nltk
from stsg.adaptor.words import MAX_LETTERS, folded, word_pattern
from stsg.runs.archives import load_archive, save_archive
from stsg.runs.files import Format, blaming
from stsg.runs.job import read_manifest, read_report
from stsg.runs.threads import ThreadPool

if TYPE_CHECKING:
    from nltk import Tree

MODEL_FILE = "model.npz"
# For each format of run, the module with its `RUN`, its `MODEL` and `restore`.
_MODULES = {
    "stsg-adaptor-sample": "stsg.adaptor.sampled_model",
    "stsg-adaptor-variational": "stsg.adaptor.variational.model",
}
_MOSTLY_UNSEEN = 0.5  # of the tokens


class LexiconEntry(NamedTuple):
    label: str
    tokens: tuple[str, ...]
    frequency: float  # in the analyses of the corpus
    tables: int


@dataclass(frozen=True)
class Analysis:
    """Of one line. A line that the grammar does not derive is one segment under a flat tree."""

    segments: list[str]  # the whole line, if no labels were named
    log_prob: float  # of the line, summed over its analyses; -inf if it has none
    brackets: Brackets

    @property
    def tree(self) -> "Tree | None":
        """The most probable tree; None for a blank line, or if trees were not asked for."""
        return to_nltk(self.brackets)

    def bracketed(self, compact: bool = False) -> str:
        """The tree as py-cfg prints it."""
        return format_tree(self.brackets, compact)


class Model(ABC):
    """A learned adaptor grammar. `options` are those that its corpus was read with."""

    format: ClassVar[Format]
    charts: int  # how many it may hold at once
    folds_case = False  # whether it was trained in lower case

    def __init__(self, compiled: CompiledGrammar, options: InputOptions) -> None:
        self.compiled = compiled
        self.options = options

    def parse(
        self,
        text: CorpusSource,
        *,
        segment: Sequence[str] = (),
        trees: bool = True,
        characters: bool = False,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> list[Analysis]:
        """Analyse each line on its own.

        Args:
            text: A file ("-" is standard input), or lines as strings or lists of tokens.
            segment: The labels to segment by, if not the run's.
            trees: Whether to find each line's best tree too.
            characters: Split the text into characters, even if the run's corpus was not.
            encoding: The file's.
            threads: All cores by default. The result does not depend on it.
        """
        characters = characters or self.options.characters
        corpus = read_corpus(text, characters=characters, encoding=encoding)
        labels = segment_labels(self.compiled.grammar, segment or self.options.segment)
        strings = self._strings(corpus, self.folds_case)
        self._warn_if_unsuited(corpus, strings, characters)
        with ThreadPool(threads) as pool:
            analyses = list(self._analyses(corpus, strings, labels, trees, pool))
        if failed := [line for line, each in enumerate(analyses, 1) if each.log_prob == -np.inf]:
            logging.getLogger(__name__).warning(
                f"{corpus.source}: the grammar does not derive {len(failed):,} of its lines, "
                f"first line {failed[0]}; they are left whole"
            )
        return analyses

    def split_text(
        self,
        text: CorpusSource,
        *,
        marker: str = MARKER,
        segment: Sequence[str] = (),
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> list[str]:
        """Split each word of running text, as in `Un@@ lock@@ ed!`, and leave all else as it is.

        Args:
            text: A file ("-" is standard input), or its lines.
            marker: What follows each morph but the last, before a space.
            segment: The labels to segment by, if not the run's.
            encoding: The file's.
            threads: All cores by default. The result does not depend on it.
        """
        labels = segment_labels(self.compiled.grammar, segment or self.options.segment)
        if not labels or any(len(split_characters(x)) > 1 for x in self.compiled.terminals):
            raise StsgError("--text needs a run on characters, with labels to --segment by")
        name, lines = read_text(text, encoding, "text")
        require_text(name, (line.replace("\t", " ") for line in lines))
        if marker and any(f"{marker} " in line for line in lines):
            logging.getLogger(__name__).warning(
                f"{name} has {marker!r} before a space already, so the splits cannot be undone; "
                "choose another --marker"
            )
        pattern = word_pattern(lines)
        words = list(dict.fromkeys(word for line in lines for word in pattern.findall(line)))
        words = [word for word in words if len(word) <= MAX_LETTERS]
        corpus = Corpus(read_corpus([[word] for word in words], characters=True).lines, name)
        strings = self._strings(corpus, folds=True)
        self._warn_if_unsuited(corpus, strings, characters=True)
        with ThreadPool(threads) as pool:
            analyses = self._analyses(corpus, strings, labels, False, pool)
            split = {"".join(x.segments): f"{marker} ".join(x.segments) for x in analyses}
        return [pattern.sub(lambda word: split.get(word[0], word[0]), line) for line in lines]

    def lexicon(self, labels: Sequence[str] = ()) -> list[LexiconEntry]:
        """The yields of these adapted symbols, or of all: by label, the most frequent first."""
        order = list(labels or self.compiled.grammar.adaptors)
        for label in order:
            if label not in self.compiled.adaptors:
                hint = suggestion(label, self.compiled.adaptors)
                raise StsgError(f"{label} is not an adapted symbol of this grammar{hint}")
        by_label: dict[str, list[LexiconEntry]] = defaultdict(list)
        for entry in self._entries():
            by_label[entry.label].append(entry)
        return [
            entry
            for label in dict.fromkeys(order)
            for entry in sorted(by_label[label], key=lambda entry: (-entry.frequency, entry.tokens))
        ]

    def spelled(self, tokens: Sequence[str]) -> str:
        """A yield as text: joined, unless that would run words together."""
        joins = self.options.characters or set(map(len, tokens)) <= {1}
        return ("" if joins else " ").join(tokens)

    def lexicon_lines(self, labels: Sequence[str] = ()) -> Iterator[str]:
        """Tab-separated, under a header."""
        return self.tabulated(self.lexicon(labels))

    def tabulated(self, entries: Iterable[LexiconEntry]) -> Iterator[str]:
        """The `lexicon_lines` of these entries."""
        yield "label\tyield\tcount\ttables"
        for label, tokens, frequency, tables in entries:
            yield f"{label}\t{self.spelled(tokens)}\t{round(frequency, 3):.12g}\t{tables}"

    def hyperparameters(self) -> dict[str, tuple[float, float]]:
        """Each adaptor's discount and concentration."""
        pairs = zip(*(vector.tolist() for vector in self._hyperparameters()), strict=True)
        return dict(zip(self.compiled.adaptors, pairs, strict=True))

    def grammar_lines(self) -> Iterator[str]:
        """In py-cfg's syntax, with the learned weights and hyperparameters."""
        weights = self.rule_weights().tolist()
        return format_py_cfg(self.compiled.grammar, weights, self.hyperparameters())

    def save(self, path: Path) -> None:
        facts, arrays = self._stored()
        shared = {
            "grammar": self.compiled.grammar.to_json(),
            "terminals": self.compiled.terminals,
            "options": asdict(self.options),
            "is_topic_model": isinstance(self, FoldsIn),
        }
        save_archive(path, self.format, shared | facts, arrays)

    def _strings(self, corpus: Corpus, folds: bool) -> Sentences:
        """With `folds`, a token that is no terminal may be one in lower case."""
        number = {token: place for place, token in enumerate(self.compiled.terminals)}
        tokens = (folded(x) if folds and x not in number else x for x in corpus.lines.words)
        known = np.array([number.get(token, len(number)) for token in tokens], np.int32)
        terminals = [*self.compiled.terminals, "<unseen>"]
        return Sentences(terminals, corpus.lines.start, known[corpus.lines.word])

    def _warn_if_unsuited(self, corpus: Corpus, strings: Sentences, characters: bool) -> None:
        warn, known = logging.getLogger(__name__).warning, set(self.compiled.terminals)
        joined = [word for word in corpus.lines.words if word not in known and len(word) > 1]
        unseen = np.count_nonzero(strings.word == len(known))
        if joined and not characters and all(len(token) == 1 for token in known):
            warn(
                f"{corpus.source} has the token {excerpt(joined[0])}, but the run knows only "
                "single characters; to split text into characters, add --characters"
            )
        elif unseen > _MOSTLY_UNSEEN * len(strings.word):
            warn(
                f"{corpus.source}: the run never saw {unseen:,} of its {len(strings.word):,} "
                "tokens; is it in the language, script and case of the run's corpus?"
            )

    def _analyses(
        self, corpus: Corpus, strings: Sentences, labels: Sequence[str], trees: bool, pool: Executor
    ) -> Iterator[Analysis]:
        grammar = self.compiled.grammar
        check_lengths(self.compiled, strings, corpus.source, self.charts)
        log_probs, cuts = self._segment(corpus, strings, labels, pool)
        best = iter(self._best_trees(corpus, strings, pool) if trees else [])
        for line, parts in enumerate(segments(corpus, cuts)):
            found = next(best, [])
            tree = flat_tree(grammar, corpus.tokens(line)) if found is None else found
            yield Analysis(parts, float(log_probs[line]), tree)

    @abstractmethod
    def rule_weights(self) -> NDArray[np.float64]:
        """In proportion to the rules' probabilities in new text."""

    @abstractmethod
    def _hyperparameters(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The discounts and the concentrations."""

    @abstractmethod
    def _stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The facts and arrays that its module's `restore` needs."""

    @abstractmethod
    def _segment(
        self, corpus: Corpus, strings: Sentences, labels: Sequence[str], pool: Executor
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Each string's log-probability, and the cuts at the edges of the labels' nodes."""

    @abstractmethod
    def _best_trees(
        self, corpus: Corpus, strings: Sentences, pool: Executor
    ) -> Iterable[Brackets | None]:
        """For each line; None if it has no tree."""

    @abstractmethod
    def _entries(self) -> Iterator[LexiconEntry]:
        """In any order."""


class FoldsIn(Model):
    """A topic model. A new line is a new document, so the stored documents play no part."""

    def _analyses(
        self, corpus: Corpus, strings: Sentences, labels: Sequence[str], trees: bool, pool: Executor
    ) -> Iterator[Analysis]:
        probabilities = self._word_probabilities()
        for line, (start, end) in enumerate(pairwise(strings.start.tolist())):
            tokens = corpus.tokens(line)
            of_tokens = probabilities[:, strings.word[start:end]]
            tree, log_prob = fold_in(self.compiled.adaptors, tokens, of_tokens)
            yield Analysis(tokens, log_prob, tree if trees and tokens else [])

    @abstractmethod
    def _word_probabilities(self) -> NDArray[np.float64]:
        """[topic, terminal], with the unseen token last."""


def load_model(run: str | Path) -> Model:
    """Open the model of a finished run, sampled or variational.

    Args:
        run: The run's folder.

    >>> from stsg.adaptor import SamplerSettings, sample
    >>> _ = sample("unigram", ["a b", "c", "c a b"] * 20, "run", settings=SamplerSettings(20))
    >>> load_model("run").parse(["a b c"])[0].segments
    ['ab', 'c']
    """
    kind = read_manifest(run)["format"]
    if kind not in _MODULES:
        raise StsgError(f"{run} holds {kind!r}, which is not an adaptor grammar's run")
    module, path = importlib.import_module(_MODULES[kind]), Path(run) / MODEL_FILE
    read_report(run, module.RUN)
    stored = load_archive(path, module.MODEL)
    facts = stored.facts
    with blaming(path):
        compiled = compile_grammar(Grammar.from_json(facts["grammar"]), facts["terminals"])
        options = InputOptions.from_stored(facts["options"], path)
        model: Model = module.restore(compiled, options, stored)
    return model
