"""A grammar as a language model."""

import math
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from corpora.errors import StsgError
from stsg.tag.best import best_derivation
from stsg.tag.derivations import Derivation
from stsg.tag.grammar_file import GrammarSource, read_grammar
from stsg.tag.reader import Prediction, Reader, Words
from stsg.tag.sampling import sample_derivations
from stsg.tag.settings import MAX_SAMPLED_TREES, MEMORY_BYTES, SEED
from stsg.tag.tables import Tables


class LanguageModel:
    """Exact probabilities from a grammar or its file. `memory` bounds a chart, in bytes.

    Words are a sequence of tokens, or text to split at spaces. Each call keeps the chart of the
    words that it shares with the same thread's last call. Logarithms are natural.

    >>> from stsg.tag import from_pcfg
    >>> LanguageModel(from_pcfg("S -> 'a' S [0.5] | [0.5]")).surprisals("a a")
    [1.0, 1.0, 1.0]
    """

    def __init__(self, grammar: GrammarSource, memory: int = MEMORY_BYTES) -> None:
        self.grammar = read_grammar(grammar)
        self._memory = memory
        self._local = threading.local()

    def reader(self) -> Reader:
        """A new chart, to be given one word at a time."""
        return Reader(self._sum_tables, self._memory)

    def probability(self, sentence: Words) -> float:
        """The total probability of the sentence's derivations."""
        return float(self._seek(sentence).sentence)

    def log_probability(self, sentence: Words) -> float:
        return self._seek(sentence).sentence.log

    def prefix_probability(self, words: Words) -> float:
        """The total probability of the sentences that begin so. No words give the mass."""
        return float(self._seek(words).prefix)

    def log_prefix_probability(self, words: Words) -> float:
        return self._seek(words).prefix.log

    def predict(self, history: Words) -> Prediction:
        """The distribution of the next word and of the end."""
        return self._seek(history).predict()

    def surprisals(self, sentence: Words) -> list[float]:
        """The bits of each word and then of the end: inf from the first impossible one on."""
        return self._seek(sentence).surprisals()

    def perplexity(self, sentences: Iterable[Words]) -> float:
        """2 to the mean surprisal, with each sentence's end counted as a word."""
        return perplexity_of([bits for words in sentences for bits in self.surprisals(words)])

    def best_derivation(self, sentence: Words) -> Derivation | None:
        """The most probable derivation, or None if there is none."""
        return best_derivation(self.grammar, Reader(self._best_tables, self._memory).seek(sentence))

    def sample(
        self, count: int, seed: int = SEED, max_trees: int = MAX_SAMPLED_TREES
    ) -> Iterator[Derivation]:
        """Random derivations, conditioned on having at most `max_trees` elementary trees."""
        return islice(sample_derivations(self.grammar, seed, max_trees), count)

    @cached_property
    def _sum_tables(self) -> Tables:
        return Tables(self.grammar)

    @cached_property
    def _best_tables(self) -> Tables:
        return Tables(self.grammar, "best")

    def _seek(self, words: Words) -> Reader:
        if not hasattr(self._local, "reader"):
            self._local.reader = self.reader()
        reader: Reader = self._local.reader
        return reader.seek(words)


def perplexity_of(surprisals: list[float]) -> float:
    if not surprisals:
        raise StsgError("perplexity needs at least one sentence")
    mean = math.fsum(surprisals) / len(surprisals)
    return math.exp2(mean) if mean < 1024 else math.inf
