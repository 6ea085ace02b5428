"""Choosing the sticks' strings: a first ranking, then rounds of choosing again from a fit.

Given many strings to choose from, a fit caches phrases along with words. A sampler seldom does, as
a phrase must be derived anew before it is cached, and is far likelier as the words it is made of.
So a string stays only if it would be derived anew often enough, were it not cached already.
"""

from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.variational._strings import Strings
from stsg.adaptor.variational.admission import with_sticks
from stsg.adaptor.variational.ascent import Ascent
from stsg.adaptor.variational.evidence import Candidates, Evidence, Gathered
from stsg.adaptor.variational.posterior import Learned, Posterior, Weights
from stsg.adaptor.variational.stick_breaking import Vector
from stsg.runs.progress import Progress, silent

_STAGE = "Choosing strings"
_TOKENS_A_STRING, _FEWEST_STRINGS = 6, 100  # in the first fit
_LENGTH_TERM = 0.2  # the paper's
_RANKED_ABOVE, _WEIGHED_ABOVE = 1e-4, 1e-6  # the posterior of a place
_ITERATIONS = 2  # between rounds
_USUAL_TOKENS = 100_000  # in the corpus for which `least_evidence` is stated
_FIRST_SHARE = 1e-4  # of `least_evidence`, which is reached by steps so that the fit can follow
_LEAST_NEW_STRINGS = 0.01  # the weight of deriving a string anew, while evidence is gathered
# Single tokens are kept whatever their evidence, so they are not to count much against others.
_SINGLE_TOKENS = 0.03
_LEAST_COUNT, _LEAST_WORTH = 0.3, -3.0
_LEAST_TO_ENTER = 1e-3


class Choice(NamedTuple):
    """As in `VariationalSettings`."""

    strings: int
    rounds: int
    least_evidence: float


def choose_strings(
    posterior: Posterior,
    lines: Sentences,
    choice: Choice,
    learned: Learned,
    pool: Executor,
    progress: Progress = silent,
) -> Posterior:
    """Give sticks to a posterior that has none. Raises `UnderivableError`.

    Args:
        posterior: Its rule counts rank the first candidates.
        lines: The corpus, numbered as the grammar's terminals.
        choice: How many strings to keep, and how to choose them again.
        learned: The hyperparameters to fit between rounds.
        pool: The threads.
        progress: Is told of each round.

    >>> from stsg.adaptor import compile_grammar, parse_grammar
    >>> from stsg.runs.threads import ThreadPool
    >>> compiled = compile_grammar(parse_grammar("%adapt W\\nS -> W\\nW -> 'a' 'a'"), ["a"])
    >>> bare = Posterior.without_sticks(compiled, "dirichlet", np.zeros(2), [(0, 1)])
    >>> lines = Sentences(["a"], np.array([0, 2]), np.zeros(2, np.int32))
    >>> with ThreadPool(1) as pool:
    ...     choose_strings(bare, lines, Choice(10, 0, 1), Learned(), pool).sticks.string(0).tolist()
    [0, 0]
    """
    rounds = choice.rounds if posterior.compiled.adaptors else 0
    progress(_STAGE, 0, rounds + 1)
    most = choice.strings
    if rounds:  # with room for every line whole, a first fit would learn nothing else
        most = min(most, max(len(lines.word) // _TOKENS_A_STRING, _FEWEST_STRINGS))
    found = _best_at_first(posterior, lines, most, pool)
    scores = _first_scores(found.anew, np.diff(found.candidates.start))
    posterior = _with_chosen(posterior, found, found.candidates.ranks(scores) < most, lines, pool)

    useless = Strings()  # they were tried, and would only come and go
    rising = rounds // 2
    for done in range(rounds):
        progress(_STAGE, done + 1, rounds + 1, f"{len(posterior.sticks):,} strings")
        least = choice.least_evidence * len(lines.word) / _USUAL_TOKENS
        least *= _FIRST_SHARE ** (max(rising - done, 0) / max(rising, 1))
        posterior = _briefly_fitted(posterior, lines, learned, pool)
        found = Gathered(posterior, _judging(posterior), lines, _WEIGHED_ABOVE, pool).evidence(
            _may_enter
        )
        tokens, spans = found.candidates.tokens, found.candidates.spans()
        is_stick = np.arange(len(spans)) < len(posterior.sticks)
        is_useful = (found.cached > _LEAST_COUNT) & (found.worth() > _LEAST_WORTH)
        chosen = is_stick & is_useful & (found.without > least)
        if done > 0:  # at first, most strings are only crowded out by those about to go
            useless.add(tokens, spans[is_stick & ~is_useful])
        if done < rounds - 1:
            recurs = found.without - found.likeliest > max(least, _LEAST_TO_ENTER)
            new = np.flatnonzero(~is_stick & recurs)
            chosen[new] = ~useless.has(tokens, spans[new])
            chosen |= ~is_stick & (found.anew > _LEAST_COUNT)
        if chosen.sum() > choice.strings:
            scores = np.where(chosen, found.cached + found.anew, -1)
            chosen &= found.candidates.ranks(scores) < choice.strings
        posterior = _with_chosen(posterior, found, chosen, lines, pool)
    progress(_STAGE, rounds + 1, rounds + 1, f"{len(posterior.sticks):,} strings")
    return posterior


def _first_scores(anew: Vector, lengths: NDArray[Any]) -> Vector:
    return np.asarray(anew + _LENGTH_TERM * np.log(lengths))


def _best_at_first(posterior: Posterior, lines: Sentences, most: int, pool: Executor) -> Evidence:
    """For the `most` strings of each adaptor with the highest first scores, and any that tie."""

    def scores(candidates: Candidates) -> Vector:
        return _first_scores(candidates["anew"], candidates["length"])

    gathered = Gathered(posterior, posterior.predictive_weights(), lines, _RANKED_ABOVE, pool)
    lowest = gathered.lowest_of_best(scores, most)
    return gathered.evidence(lambda some: scores(some) >= lowest[some["adaptor"]])


def _may_enter(candidates: Candidates) -> NDArray[np.bool_]:
    recurs = candidates["without"] - candidates["likeliest"] > _LEAST_TO_ENTER
    return np.asarray(recurs | (candidates["anew"] > _LEAST_COUNT))


def _briefly_fitted(
    posterior: Posterior, lines: Sentences, learned: Learned, pool: Executor
) -> Posterior:
    ascent = Ascent(posterior.fitted(learned), lines, pool)
    for _ in range(_ITERATIONS):
        ascent.step()
    return ascent.posterior.fitted(learned)


def _judging(posterior: Posterior) -> Weights:
    """The predictive weights, with less of what the last choice of strings itself brought about.

    An adapted symbol's own rules keep their prior. Otherwise, once words of two syllables had
    become rare, they would be unlikely to be derived anew, and so become rarer still.
    """
    compiled = posterior.compiled
    counts = np.where(
        np.isin(compiled.rule_parent, compiled.adaptor_base), 0, posterior.rule_counts
    )
    weights = posterior.with_same_sticks(rule_counts=counts).predictive_weights()
    weights.sticks[np.diff(posterior.sticks.start) == 1] *= _SINGLE_TOKENS
    np.maximum(weights.new_strings, _LEAST_NEW_STRINGS, out=weights.new_strings)
    return weights


def _with_chosen(
    posterior: Posterior,
    found: Evidence,
    chosen: NDArray[np.bool_],
    lines: Sentences,
    pool: Executor,
) -> Posterior:
    kept = np.flatnonzero(chosen | (np.diff(found.candidates.start) == 1))
    counts = (found.cached + found.anew)[kept]
    return with_sticks(posterior, found.candidates.select(kept), counts, lines, pool)
