"""From candidate strings to sticks with which every string, and every line, has a derivation."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.graphs import components, is_cyclic
from stsg.adaptor.variational._parser import Parser
from stsg.adaptor.variational._strings import Strings
from stsg.adaptor.variational.ascent import Ascent
from stsg.adaptor.variational.decoding import decode
from stsg.adaptor.variational.posterior import Posterior, Weights
from stsg.adaptor.variational.stick_breaking import Vector
from stsg.adaptor.variational.sticks import Sticks
from stsg.adaptor.variational.workers import Workers, blocks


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
    sticks, order = derivable(posterior.closed, candidates, pool)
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
    strings = sticks.new_index()
    counts = np.bincount(strings.add(chosen.word, new), minlength=len(strings)).astype(float)
    counts[: len(sticks)] += posterior.stick_counts
    sticks, order = derivable(posterior.closed, Sticks.of(strings), pool)
    return replace(posterior, sticks=sticks, stick_counts=counts[order])


def derivable(
    compiled: CompiledGrammar, candidates: Sticks, pool: Executor
) -> tuple[Sticks, NDArray[np.int64]]:
    """Those that can be, each after all that it may use: the shorter first, then the lower.

    Where adaptors rewrite to each other over one string, the first to derive it by itself leads.
    `compiled` is a posterior's `closed`.
    """
    admitted = Strings()
    workers = Workers(compiled, admitted, pool)
    workers.weigh(_even_weights(compiled))

    spans = candidates.spans()

    def derived(numbers: NDArray[np.int64]) -> NDArray[np.bool_]:
        def of_run(parser: Parser, first: int, end: int) -> NDArray[np.bool_]:
            return parser.derives(candidates.tokens, tried[first:end])

        tried, start = spans[numbers], np.append(0, np.cumsum(lengths[numbers]))
        return np.concatenate(workers.map((of_run, blocks(start, compiled))))

    lengths, levels = np.diff(candidates.start), _unary_levels(compiled)[candidates.adaptor]
    found = [np.zeros(0, np.int64)]
    for waiting, is_recursive in _waves(compiled, candidates.adaptor, lengths, levels):
        while len(waiting):
            admitted.add(candidates.tokens, spans[found[-1]])
            fits = derived(waiting)
            found.append(waiting[fits])
            waiting = waiting[~fits & (is_recursive and fits.any())]
    order = np.concatenate(found)
    order = order[np.lexsort((levels[order], lengths[order]))]
    return candidates.select(order), order


def _waves(
    compiled: CompiledGrammar,
    adaptors: NDArray[np.int32],
    lengths: NDArray[np.int64],
    levels: NDArray[np.int64],
) -> Iterator[tuple[NDArray[np.int64], bool]]:
    """Groups of candidates that use only earlier groups or, if they are recursive, each other."""
    below = compiled.grammar.symbols_below()
    number = {name: place for place, name in enumerate(compiled.adaptors)}
    for group in components(below):
        numbers = [number[name] for name in group if name in number]
        if not numbers:
            continue
        members = np.flatnonzero(np.bincount(numbers, minlength=len(number))[adaptors])
        if is_cyclic(below, group):
            members = members[np.lexsort((levels[members], lengths[members]))]
            changes = np.flatnonzero(np.diff(lengths[members]) | np.diff(levels[members])) + 1
            yield from ((wave, True) for wave in np.split(members, changes))
        else:
            yield members, False


def _even_weights(compiled: CompiledGrammar) -> Weights:
    """With which a cycle of unary rules has a finite weight."""
    choices = np.bincount(compiled.rule_parent)[compiled.rule_parent]
    return Weights(1 / (choices + 1), np.zeros(len(compiled.adaptors)), np.zeros(0))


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
