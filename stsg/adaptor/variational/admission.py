"""From candidate strings to sticks with which every string, and every line, has a derivation."""

from concurrent.futures import Executor
from dataclasses import replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.graphs import components
from stsg.adaptor.variational._parser import Parser
from stsg.adaptor.variational._strings import Strings
from stsg.adaptor.variational.ascent import Ascent
from stsg.adaptor.variational.decoding import decode
from stsg.adaptor.variational.posterior import Posterior
from stsg.adaptor.variational.stick_breaking import Vector
from stsg.adaptor.variational.sticks import Sticks


class UnderivableError(Exception):
    """The grammar has no derivation for this line, counted from 0."""

    def __init__(self, line: int) -> None:
        self.line = line


def with_sticks(
    posterior: Posterior, candidates: Sticks, counts: Vector, lines: Sentences, pool: Executor
) -> Posterior:
    """The posterior with the candidates as its sticks, at their first counts.

    One that the others cannot derive is left out. A line that they cannot cover adds the adapted
    strings of its most probable derivation, in which adaptors are free to derive new strings.
    """
    compiled = posterior.compiled
    sticks, order = pool.submit(derivable, posterior.closed, candidates).result()
    posterior = replace(posterior, sticks=sticks, stick_counts=counts[order])
    probe = Ascent(posterior, lines, pool)
    probe.expected_counts(posterior.predictive_weights())
    uncovered = np.flatnonzero(probe.line_totals == -np.inf)
    if not len(uncovered):
        return posterior
    chosen = _select(lines, uncovered)
    best = decode(posterior, chosen, "viterbi", [0] * len(compiled.rule_prior), pool)
    for line in uncovered[best.log_probs == -np.inf][:1].tolist():
        raise UnderivableError(line)
    is_adapted, spans = best.adapted(compiled)
    new = spans[best.stick[is_adapted] < 0]
    strings = sticks.indexed()
    counts = np.bincount(strings.add(chosen.word, new), minlength=len(strings)).astype(float)
    counts[: len(sticks)] += posterior.stick_counts
    sticks, order = pool.submit(derivable, posterior.closed, Sticks.of(strings)).result()
    return replace(posterior, sticks=sticks, stick_counts=counts[order])


def derivable(compiled: CompiledGrammar, candidates: Sticks) -> tuple[Sticks, list[int]]:
    """Those that can be, each after all that it may use: the shorter first, then the lower.

    Where adaptors rewrite to each other over one string, the first to derive it by itself leads.
    `compiled` is a posterior's `closed`.
    """
    admitted = Strings()
    parser = Parser(compiled, admitted)
    lengths, levels = np.diff(candidates.start), _unary_levels(compiled)[candidates.adaptor]
    parser.weigh(_even_weights(compiled))
    keys = list(zip(lengths.tolist(), levels.tolist(), strict=True))
    adaptors = candidates.adaptor.tolist()
    order: list[int] = []
    for _, group in groupby(np.lexsort((levels, lengths)).tolist(), keys.__getitem__):
        waiting, tried = list(group), None
        while waiting != tried:
            tried, waiting = waiting, []
            for number in tried:
                fits = parser.admit(adaptors[number], candidates.string(number))
                (order if fits else waiting).append(number)
    return Sticks.of(admitted), order


def _even_weights(compiled: CompiledGrammar) -> NDArray[np.float64]:
    """With which a cycle of unary rules has a finite weight."""
    choices = np.bincount(compiled.rule_parent)[compiled.rule_parent]
    return np.concatenate([1 / (choices + 1), np.zeros(len(compiled.adaptors))])


def _unary_levels(compiled: CompiledGrammar) -> NDArray[np.int64]:
    """For each adaptor, a number above those of the ones it can rewrite to, cycles apart."""
    unary = {
        parent: [x for rule in rules if len(rule.children) == 1 for x in rule.children]
        for parent, rules in compiled.grammar.rules_of.items()
    }
    level = {name: place for place, group in enumerate(components(unary)) for name in group}
    return np.array([level[name] for name in compiled.adaptors], np.int64)


def _select(lines: Sentences, numbers: NDArray[np.int64]) -> Sentences:
    lengths = np.diff(lines.start)
    kept = np.zeros(len(lines), bool)
    kept[numbers] = True
    start = np.append(0, np.cumsum(lengths[kept]))
    return Sentences(lines.words, start, lines.word[np.repeat(kept, lengths)])
