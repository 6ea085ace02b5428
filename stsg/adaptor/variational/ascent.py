"""Coordinate ascent on the variational bound."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.variational._parser import Parser
from stsg.adaptor.variational.posterior import Learned, Posterior, Weights
from stsg.adaptor.variational.stick_breaking import Vector
from stsg.adaptor.variational.workers import Workers, blocks

# The factor on the weight of a stick that is held back: it is used only where nothing else will do.
_HELD_BACK = 1e-30


class Ascent:
    """Every line must have a derivation from the sticks, and every stick's string too."""

    def __init__(
        self,
        posterior: Posterior,
        lines: Sentences,
        pool: Executor,
        learned: Learned = Learned(),
    ) -> None:
        self.posterior = posterior
        self.line_totals = np.zeros(len(lines))  # the log weights in the last pass
        self.stick_totals = np.zeros(len(posterior.sticks))
        self._lines = lines
        self._learned = learned
        sticks = posterior.sticks
        self._workers = Workers(posterior.closed, sticks.index, pool)
        self._line_blocks = blocks(lines.start, posterior.closed)
        self._stick_blocks = blocks(sticks.start, posterior.closed)
        self._first = posterior

    @cached_property
    def _ranks(self) -> NDArray[np.int64]:
        return self._first.sticks.ranks(self._first.stick_counts)

    def state(self) -> dict[str, NDArray[Any]]:
        """The arrays, beside the posterior, on which later steps depend."""
        return {"lines": self.line_totals, "strings": self.stick_totals, "ranks": self._ranks}

    def step(self, share: float = 1.0) -> float:
        """One iteration. Returns the bound after its pass over the strings, which never falls.

        Only this `share` of each adaptor's sticks is free to be used. It may rise, but not fall.
        """
        weights, divergence = self.posterior.training_weights()
        if share < 1:
            adaptor = self.posterior.sticks.adaptor
            weights.sticks[self._ranks >= share * np.bincount(adaptor)[adaptor]] *= _HELD_BACK
        rule_counts, stick_counts = self.expected_counts(weights)
        self.posterior = replace(self.posterior, rule_counts=rule_counts, stick_counts=stick_counts)
        self.posterior = self.posterior.fitted(self._learned)
        return float(self.line_totals.sum() + self.stick_totals.sum() - divergence)

    def expected_counts(self, weights: Weights) -> tuple[Vector, Vector]:
        """Of the rules and the sticks, over each line and, once each, the sticks' strings."""
        start, word = self._lines.start, self._lines.word

        def of_lines(parser: Parser, first: int, end: int) -> Vector:
            return parser.count_lines(start[first : end + 1], word, self.line_totals[first:end])

        def of_sticks(parser: Parser, first: int, end: int) -> Vector:
            return parser.count_sticks(first, self.stick_totals[first:end])

        self._workers.weigh(weights)
        parts = self._workers.map((of_lines, self._line_blocks), (of_sticks, self._stick_blocks))
        counts = np.zeros(sum(map(len, weights)))
        for part in parts:
            counts += part
        return counts[: len(weights.rules)], counts[len(counts) - len(weights.sticks) :]
