"""Passes over lines and sticks, shared among threads.

Work is cut into blocks by its size alone, and their results are joined in order. So no result
depends on the number of threads.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.variational._parser import Parser
from stsg.adaptor.variational.posterior import Weights
from stsg.adaptor.variational.sticks import Sticks

Result = TypeVar("Result")

_LEAST_CELLS = 200_000  # in a block, to be worth a hand-over


def blocks(
    start: NDArray[np.int64], compiled: CompiledGrammar, most: int = 32
) -> list[tuple[int, int]]:
    """Runs of the strings with these starts that have about equal numbers of spans."""
    spans = np.append(0, np.cumsum(np.diff(start) ** 2 / 2))
    count = min(int(spans[-1] * len(compiled.symbols) / _LEAST_CELLS) + 1, most)
    cuts = np.searchsorted(spans, spans[-1] * np.arange(1, count) / count)
    return list(pairwise(sorted({0, *cuts.tolist(), len(start) - 1})))


class Workers:
    """A parser for each thread of a pool, all with the same sticks and weights."""

    def __init__(self, compiled: CompiledGrammar, sticks: Sticks, pool: Executor) -> None:
        self._compiled = compiled
        self._strings = sticks.indexed()
        self._pool = pool
        self._own = threading.local()

    def weigh(self, weights: Weights) -> None:
        """Call before `map`, and never during it."""
        self._strings.weigh(weights.sticks)
        self._weights = np.concatenate([weights.rules, weights.new_strings])

    def map(
        self, work: Callable[[Parser, int, int], Result], runs: list[tuple[int, int]]
    ) -> Iterator[Result]:
        """Start `work(parser, first, end)` on each run of strings."""

        def run(bounds: tuple[int, int]) -> Result:
            if not hasattr(self._own, "parser"):
                self._own.parser = Parser(self._compiled, self._strings)
            self._own.parser.weigh(self._weights)
            return work(self._own.parser, *bounds)

        return self._pool.map(run, runs)
