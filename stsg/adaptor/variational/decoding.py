"""Lines' best derivations under a posterior's predictive weights."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.variational._forest import Forest
from stsg.adaptor.variational._parser import Parser
from stsg.adaptor.variational.posterior import Posterior
from stsg.adaptor.variational.settings import Decode
from stsg.adaptor.variational.workers import Workers, blocks

Result = TypeVar("Result")


@dataclass(frozen=True)
class Derivations:
    """Line i has the constituents from `first[i]` to `first[i + 1]`, in preorder."""

    log_probs: NDArray[np.float64]  # summed over all derivations; -inf if there is none
    first: NDArray[np.int64]
    rule: NDArray[np.int32]
    start: NDArray[np.int64]  # among the tokens of all lines
    end: NDArray[np.int64]
    stick: NDArray[np.int32]  # whose string it is, or -1

    def adapted(self, compiled: CompiledGrammar) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        """Whether each constituent is adapted, and (adaptor, start, end) for those that are."""
        of_symbol = np.full(len(compiled.symbols), -1)
        of_symbol[compiled.adaptor_base] = np.arange(len(compiled.adaptors))
        of_rule = of_symbol[compiled.rule_parent]
        is_adapted = (of_rule >= 0)[self.rule]
        chosen = np.flatnonzero(is_adapted)
        columns = of_rule[self.rule[chosen]], self.start[chosen], self.end[chosen]
        return is_adapted, np.column_stack(columns)

    def cuts(self, wanted: NDArray[np.uint8], lines: Sentences) -> NDArray[np.bool_]:
        """For each token, whether a line ends there, or a wanted rule's node has an edge."""
        edges = np.zeros(len(lines.word) + 1, bool)
        chosen = wanted[self.rule] != 0
        edges[lines.start] = edges[self.start[chosen]] = edges[self.end[chosen]] = True
        return edges[1:]


def map_forests(
    work: Callable[[Forest, NDArray[np.int64], NDArray[np.int32]], Result],
    posterior: Posterior,
    lines: Sentences,
    how: Decode,
    gains: Sequence[float],
    pool: Executor,
) -> list[Result]:
    """Decode runs of lines in parallel under a posterior's means, and give the results in order.

    Args:
        work: Is given a forest to build the lines in, their starts, and all the lines' tokens.
        posterior: The fit.
        lines: Numbered as the grammar's terminals.
        how: "viterbi" keeps only the most probable derivation, and "mbr" all likely ones.
        gains: By rule, what a correct node of its parent is worth to minimum Bayes risk.
        pool: The threads.

    >>> from stsg.adaptor import fit_variational
    >>> from stsg.runs.threads import ThreadPool
    >>> posterior = fit_variational("unigram", ["a b"]).model.posterior
    >>> lines = Sentences(["a", "b"], np.array([0, 2]), np.array([1, 0], np.int32))
    >>> gains = [1] * len(posterior.rule_counts)
    >>> with ThreadPool(1) as pool:
    ...     [found] = map_forests(Forest.derivations, posterior, lines, "mbr", gains, pool)
    >>> bool(found[0] < 0)  # the line's log-probability
    True
    """
    workers = Workers(posterior.compiled, posterior.sticks.index, pool)
    workers.weigh(posterior.predictive_weights())

    def run(parser: Parser, first: int, end: int) -> Result:
        forest = Forest(parser, gains, how == "viterbi")
        return work(forest, lines.start[first : end + 1], lines.word)

    return workers.map((run, blocks(lines.start, posterior.compiled) or [(0, 0)]))


def decode(
    posterior: Posterior, lines: Sentences, how: Decode, gains: Sequence[float], pool: Executor
) -> Derivations:
    parts = map_forests(Forest.derivations, posterior, lines, how, gains, pool)
    log_probs, sizes, rows = map(np.concatenate, zip(*parts, strict=True))
    offset = np.repeat(lines.start[:-1], sizes)
    rule, start, end, stick = rows.T
    first = np.append(0, np.cumsum(sizes))
    return Derivations(log_probs, first, rule, start + offset, end + offset, stick)
