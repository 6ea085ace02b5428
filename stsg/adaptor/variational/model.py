"""The model that variational inference leaves: a posterior, whose means parse new text."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.corpus import Corpus
from stsg.adaptor.model import FoldsIn, LexiconEntry, Model
from stsg.adaptor.segments import rules_of_labels
from stsg.adaptor.settings import InputOptions
from stsg.adaptor.topics import word_weights
from stsg.adaptor.trees import Brackets, NumberedTrees, TreeMaker
from stsg.adaptor.variational.decoding import Derivations, decode
from stsg.adaptor.variational.posterior import Posterior
from stsg.adaptor.variational.settings import Decode
from stsg.adaptor.variational.sticks import Sticks
from stsg.runs.archives import Archive
from stsg.runs.files import Format

RUN = Format("stsg-adaptor-variational", 1)
MODEL = Format("stsg-variational-model", 1)

_UNWANTED_GAIN = 1e-3  # of a node beside those that segments are made of


class VariationalModel(Model):
    """Its lexicon holds the yields in the corpus's analyses. A stick counts as one table."""

    format = MODEL
    charts = 4  # each has its posteriors beside it, and two threads may have long lines

    def __init__(self, posterior: Posterior, options: InputOptions, decode: Decode) -> None:
        super().__init__(posterior.compiled, options)
        self.posterior = posterior
        self.decode = decode
        self._yields = posterior.sticks  # the sticks' strings first
        self._frequency = np.zeros(len(posterior.sticks), np.int64)

    def analyse_corpus(self, strings: Sentences, pool: Executor) -> Derivations:
        """Decode the training corpus, and take the lexicon from it."""
        found = self._decoded(strings, self._wanted(), pool)
        yields = self.posterior.sticks.new_index()
        numbers = yields.add(strings.word, found.adapted(self.compiled)[1])
        self._yields = Sticks.of(yields)
        self._frequency = np.bincount(numbers, minlength=len(yields))
        return found

    def trees(self, found: Derivations, strings: Sentences) -> NumberedTrees:
        """An adapted node shows its stick's count, or else 1."""
        counts = np.append(np.maximum(self.posterior.stick_counts.round(), 1), 1).astype(np.int64)
        is_adapted = np.isin(self.compiled.rule_parent, self.compiled.adaptor_base)
        customers = is_adapted[found.rule] * counts[found.stick]
        maker = TreeMaker(self.compiled.grammar)
        return maker.from_arrays(strings, found.first, found.rule.copy(), customers)

    def rule_weights(self) -> NDArray[np.float64]:
        return self.posterior.rule_weights()

    def _hyperparameters(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self.posterior.discount, self.posterior.concentration

    def _stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        facts, arrays = self.posterior.stored()
        arrays |= self._yields.named_arrays("yields") | {"frequency": self._frequency}
        return facts | {"decode": self.decode}, arrays

    def _wanted(self) -> NDArray[np.uint8]:
        return rules_of_labels(self.compiled.grammar, self.options.segment)

    def _decoded(
        self, strings: Sentences, wanted: NDArray[np.uint8], pool: Executor
    ) -> Derivations:
        grammar = self.compiled.grammar
        shown = np.array([rule.parent not in grammar.hidden for rule in grammar.rules])
        gains = np.where(wanted, 1, shown * (_UNWANTED_GAIN if wanted.any() else 1))
        return decode(self.posterior, strings, self.decode, gains.tolist(), pool)

    def _segment(
        self, corpus: Corpus, strings: Sentences, labels: Sequence[str], pool: Executor
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        wanted = rules_of_labels(self.compiled.grammar, labels)
        found = self._decoded(strings, wanted, pool)
        return found.log_probs, found.cuts(wanted, strings)

    def _best_trees(
        self, corpus: Corpus, strings: Sentences, pool: Executor
    ) -> Iterable[Brackets | None]:
        found = self._decoded(strings, self._wanted(), pool)
        return (tree or None for tree in self.trees(found, corpus.lines))

    def _entries(self) -> Iterator[LexiconEntry]:
        used, compiled = np.flatnonzero(self._frequency), self.compiled
        yields = self._yields.select(used)
        tokens = tuple([compiled.terminals[number] for number in yields.tokens.tolist()])
        return map(
            LexiconEntry,
            [compiled.adaptors[number] for number in yields.adaptor.tolist()],
            [tokens[start:end] for start, end in pairwise(yields.start.tolist())],
            self._frequency[used].tolist(),
            (used < len(self.posterior.sticks)).astype(int).tolist(),
        )


class VariationalTopicModel(FoldsIn, VariationalModel):
    def _word_probabilities(self) -> NDArray[np.float64]:
        weights, sticks = self.posterior.predictive_weights(), self.posterior.sticks
        base = word_weights(self.compiled.grammar, self.compiled.terminals, weights.rules)
        probabilities = np.outer(weights.new_strings, base)
        probabilities[sticks.adaptor, sticks.tokens] += weights.sticks
        return probabilities


def restore(compiled: CompiledGrammar, options: InputOptions, stored: Archive) -> VariationalModel:
    facts, arrays, _ = stored
    kind = VariationalTopicModel if facts["is_topic_model"] else VariationalModel
    model = kind(Posterior.restore(compiled, facts, arrays), options, facts["decode"])
    model._yields = Sticks.from_named_arrays(arrays, "yields")
    model._frequency = arrays["frequency"]
    return model
