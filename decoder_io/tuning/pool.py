"""The latest translations of the tuning set, reduced to their features and BLEU counts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import starts
from corpora.bitext import Sentences
from corpora.convert import to_tokens
from corpora.errors import StsgError
from decoder_io.tuning._statistics import count_matches as count_matches
from decoder_io.tuning._statistics import expectation
from decoder_io.tuning.protocol import NBest

Vector = NDArray[np.float64]

# The columns of a translation's counts, as in _statistics.pyx.
MATCHES, TOTALS, LENGTH, REFERENCE_LENGTH = slice(0, 4), slice(4, 8), 4, 8
# A row's key is its input, then hashes of its words and of its features.
_STRING_BITS, _DERIVATION_BITS = 28, 12
# Older lists have derivations that are no longer their strings' best, and hold the weights back.
_ROUNDS_KEPT = 3


def _as_scored(text: Sentences) -> Sentences:
    """sacreBLEU splits at any white space, such as U+00A0 and U+3000, which our words may hold."""
    if not re.search(r"\s", "".join(text.words)):
        return text
    pieces = [word.split() for word in text.words]
    sizes = np.array(list(map(len, pieces)))
    start = starts(sizes[text.word])
    word = np.repeat(starts(sizes)[text.word] - start[:-1], sizes[text.word]) + np.arange(start[-1])
    return Sentences([*chain(*pieces)], start[text.start], word.astype(np.int32))


class Pool:
    def __init__(self, feature_names: Sequence[str], references: Sequence[Sentences]) -> None:
        if not any(len(reference.word) for reference in references):
            raise StsgError("there is nothing to tune on: the references have no words")
        if len({len(reference) for reference in references}) > 1:
            lengths = ", ".join(str(len(reference)) for reference in references)
            raise StsgError(f"the references differ in their number of lines: {lengths}")
        self._names, self._inputs, self._per_input = (
            feature_names,
            len(references[0]),
            len(references),
        )
        ids: dict[str, int] = {}
        references = list(map(_as_scored, references))
        texts = [
            [ids.setdefault(word, len(ids)) for word in to_tokens(reference, index)]
            for index in range(self._inputs)
            for reference in references
        ]
        words = np.array([word for text in texts for word in text], np.int32)
        self._references = Sentences(list(ids), starts(np.array(list(map(len, texts)))), words)
        self._ids = ids

        self._keys = self._string = np.empty(0, np.uint64)
        self._ages = np.empty(0, np.int8)
        self._start = np.zeros(self._inputs + 1, np.int64)
        self._features = np.empty((0, len(feature_names)), np.float32)
        self._counts = np.empty((0, REFERENCE_LENGTH + 1), np.float32)

    def add(self, lists: NBest) -> tuple[Vector, Vector]:
        """Merge in a decoder's lists. Returns the summed counts and features of the best ones."""
        if len(lists) != self._inputs:
            raise StsgError(
                f"the tuning input has {len(lists):,} lines, but a reference has {self._inputs:,}"
            )
        lists = replace(lists, translations=_as_scored(lists.translations))
        in_references = [self._ids.get(word, -1) for word in lists.translations.words]
        counts, hashes = count_matches(
            lists, np.array(in_references, np.int32), self._references, self._per_input
        )
        features = lists.features[:, [lists.feature_names.index(name) for name in self._names]]
        if not np.isfinite(features).all():
            raise StsgError("the decoder gave a feature a value that is not a finite number")
        sizes = np.diff(lists.start)
        best = lists.start[:-1][sizes > 0]

        # Which derivation of a string is best depends on the weights, so all are kept.
        inputs = np.repeat(np.arange(len(lists), dtype=np.uint64), sizes)
        strings = inputs << _STRING_BITS | hashes >> 64 - _STRING_BITS
        signature = np.rint(features @ (100 * np.sqrt(np.arange(len(self._names)) + 2)))
        derivations = (signature % 2**_DERIVATION_BITS).astype(np.uint64)
        keys = np.concatenate([strings << _DERIVATION_BITS | derivations, self._keys])
        ages = np.concatenate([np.zeros(len(inputs), np.int8), self._ages + 1])
        kept = np.unique(keys, return_index=True)[1]
        kept = kept[ages[kept] < _ROUNDS_KEPT]
        self._keys, self._ages = keys[kept], ages[kept]
        self._string = (self._keys >> _DERIVATION_BITS).astype(np.uint64)
        self._start = np.searchsorted(
            self._string >> _STRING_BITS, np.arange(self._inputs + 1, dtype=np.uint64)
        )
        self._features = np.concatenate([features, self._features]).take(kept, axis=0)
        self._counts = np.concatenate([counts, self._counts]).take(kept, axis=0)
        return counts[best].sum(0, np.float64), features[best].sum(0, np.float64)

    def expected_counts(self, weights: Vector) -> tuple[Vector, Vector]:
        """The corpus's counts where p(translation) ∝ exp(score), and their gradients."""
        return expectation(self._start, self._string, self._features, self._counts, weights)

    def covariance(self, weights: Vector) -> Vector:
        """How the features vary among one input's translations, under the same distribution."""
        summed = expectation(self._start, self._string, self._features, self._features, weights)[1]
        return summed / self._inputs
