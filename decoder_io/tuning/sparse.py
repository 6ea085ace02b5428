"""Fits very many weights to fixed n-best lists, for expected BLEU (Wuebker et al. 2015).

No step calls BLAS, whose sums depend on its threads.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import first_uses, with_own_words
from corpora.bitext import Sentences
from decoder_io.ngram.vocabulary import places
from decoder_io.tuning._statistics import count_matches
from decoder_io.tuning.pool import LENGTH, MATCHES, TOTALS
from decoder_io.tuning.protocol import NBest

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.float32]

_STEPS = 20
_FIRST_STEP, _FASTER, _SLOWER = 0.05, 1.2, 0.5
_PRIOR = 2.0  # the cost of half a squared weight, where a gain of 1 is a word's share of log BLEU
# What a word earns for itself. Log BLEU pays 1 while the output is short, and 0 once it is long.
_LENGTH_REWARD = 0.8


class Lists(NamedTuple):
    """Input i's translations are those at `[start[i], start[i + 1])`: one or more, best first."""

    start: NDArray[np.int64]
    scores: Floats  # by the decoder
    counts: Floats  # for BLEU, a row for each translation
    uses: "csr_array[np.float32]"  # by translation and rule; only differences within a list count
    traits: "csr_array[np.float32]"  # by rule and weight


def bleu_counts(lists: NBest, references: Sentences) -> Floats:
    """A row for each translation, against its input's one reference."""
    lists = replace(lists, translations=with_own_words(lists.translations))
    in_references = places(lists.translations.words, references.words)
    return count_matches(lists, in_references, references, 1)[0]


def fit_sparse_weights(batches: Sequence[Lists], centre: Floats | None = None) -> Floats:
    """The weights to add to the scores, by resilient propagation (Riedmiller and Braun 1993).

    The prior is Gaussian, about `centre` or 0.
    """
    if centre is None:
        centre = np.zeros(batches[0].traits.shape[1], np.float32)
    # The unused stay at the centre, and most are such.
    traits, used = with_own_columns([lists.traits for lists in batches])
    batches = [lists._replace(traits=own) for lists, own in zip(batches, traits, strict=True)]
    weights = centre.copy()
    weights[used] = _propagate(batches, centre[used])
    return weights


def with_own_columns(
    matrices: Sequence["csr_array[np.float32]"],
) -> tuple[list["csr_array[np.float32]"], NDArray[np.int32]]:
    """With only the columns that any of them uses, and which those were.

    They come in order of first use. Most are used once, so products then read them in order.
    """
    columns = np.concatenate([each.indices for each in matrices], dtype=np.int32)
    used = first_uses(columns, matrices[0].shape[1])
    parts = np.split(columns, np.cumsum([len(each.indices) for each in matrices[:-1]], dtype=int))
    return [
        type(each)((each.data, own, each.indptr), shape=(each.shape[0], len(used)))
        for each, own in zip(matrices, parts, strict=True)
    ], used


def _propagate(batches: Sequence[Lists], centre: Floats) -> Floats:
    weights = centre.copy()
    steps, last_direction = np.full_like(weights, _FIRST_STEP), np.zeros(len(weights), np.int8)
    gains, by_turn = linear_gains(batches), np.array([1, _FASTER, _SLOWER], np.float32)
    for _ in range(_STEPS):
        slope = np.float32(_PRIOR) * (centre - weights)
        for lists, gain in zip(batches, gains, strict=True):
            slope += gain_gradient(lists, gain, weights)
        direction = (slope > 0).view(np.int8) - (slope < 0).view(np.int8)
        turn = direction * last_direction
        steps *= by_turn.take(turn)
        direction *= turn >= 0
        weights += direction * steps
        last_direction = direction
    return weights


def linear_gains(batches: Sequence[Lists]) -> list[Floats]:
    """What each translation adds to log BLEU, to first order, times the words of the best ones."""
    best = np.concatenate([lists.counts[lists.start[:-1]] for lists in batches])
    total = best.sum(0, np.float64) + 1
    worth = np.zeros(len(total), np.float32)
    worth[MATCHES] = total[LENGTH] / total[MATCHES] / 4
    worth[TOTALS] = -total[LENGTH] / total[TOTALS] / 4
    worth[LENGTH] += _LENGTH_REWARD
    return [(lists.counts * worth).sum(1) for lists in batches]


def gain_gradient(lists: Lists, gain: Floats, weights: Floats) -> Floats:
    """Of the expected gain, where p(translation) ∝ exp(score + its rules' traits' weights)."""

    def over_list(reduce: np.ufunc, values: Floats) -> NDArray[Any]:
        return np.repeat(reduce.reduceat(values, lists.start[:-1]), np.diff(lists.start))

    scores = lists.scores + lists.uses @ (lists.traits @ weights)
    chance = np.exp(scores - over_list(np.maximum, scores))
    chance /= over_list(np.add, chance)
    advantage = chance * (gain - over_list(np.add, chance * gain))
    gradient: Floats = lists.traits.T @ (lists.uses.T @ advantage)
    return gradient
