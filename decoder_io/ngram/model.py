"""A back-off n-gram model as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from corpora.errors import StsgError
from decoder_io.ngram._automaton import Automaton
from decoder_io.ngram.vocabulary import Vocabulary
from stsg.runs.archives import load_archive, save_archive
from stsg.runs.files import Format

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, BEGIN, END = range(3)

_FORMAT = Format("stsg-ngram-model", 2)  # version 1 has no classes


class WordClasses(NamedTuple):
    """Its arrays are by the word model's ids. The markers are classes of their own."""

    class_of: NDArray[np.int32]  # as an id of `ngrams`
    log_share: NDArray[np.float32]  # of the word among its class's tokens
    ngrams: "CompiledModel"


@dataclass(frozen=True)
class CompiledModel:
    """All that scoring needs of a model."""

    words: list[str]
    slots: NDArray[np.uint8]  # see _automaton.pxd
    classes: WordClasses | None = None

    @property
    def automaton(self) -> Automaton:
        return Automaton.stored(self.slots, len(self.words))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)

    def ids(self, words: Sequence[str]) -> NDArray[np.int32]:
        """The model's ids for these words. A word spelled like a marker is just unknown."""
        ids = self._vocabulary.places(words)
        ids[ids < len(MARKERS)] = UNKNOWN
        return ids

    def save(self, path: Path) -> None:
        facts = {"words": self.words}
        arrays: dict[str, NDArray[Any]] = {"slots": self.slots}
        if self.classes:
            class_of, log_share, ngrams = self.classes
            facts["classes"] = ngrams.words
            arrays |= {"class_of": class_of, "log_share": log_share, "class_slots": ngrams.slots}
        save_archive(path, _FORMAT, facts, arrays)

    @classmethod
    def load(cls, path: Path, warm: bool = False) -> "CompiledModel":
        """Maps the file, as `load_archive` does."""
        facts, arrays, _ = load_archive(path, _FORMAT, mapped=True, warm=warm)
        classes = None
        if "classes" in facts:
            ngrams = cls(facts["classes"], arrays["class_slots"])
            classes = WordClasses(arrays["class_of"], arrays["log_share"], ngrams)
        return cls(facts["words"], arrays["slots"], classes)


@dataclass(frozen=True)
class NgramModel:
    """The n-grams of length n lie at `[order_start[n - 1], order_start[n])`.

    `words` starts with MARKERS, and word w's unigram has index w. Logarithms are natural.
    """

    words: list[str]
    order_start: NDArray[np.int64]
    prefix: NDArray[np.int32]  # the index of the n-gram without its last word; -1 for a unigram
    word: NDArray[np.int32]  # its last word
    log_prob: NDArray[np.float32]
    backoff: NDArray[np.float32]

    @property
    def order(self) -> int:
        return len(self.order_start) - 1

    @cached_property
    def compiled(self) -> CompiledModel:
        return CompiledModel(self.words, Automaton(self).slots)

    def log_probs(self, text: Sentences) -> NDArray[np.float64]:
        """Each sentence's log-probability, its end included."""
        model = self.compiled
        return model.automaton.log_probs(text.start, model.ids(text.words)[text.word])

    def perplexity(self, text: Sentences) -> float:
        """Per token, counting sentence ends and unknown words, as KenLM does."""
        if not len(text):
            raise StsgError("the text to measure the perplexity of is empty")
        return float(np.exp(-self.log_probs(text).sum() / (len(text.word) + len(text))))
