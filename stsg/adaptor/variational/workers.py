"""Passes over lines and sticks, shared among threads.

Work is cut into blocks by its size alone, and their results are joined in order. So no result
depends on the number of threads.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from itertools import pairwise
from operator import length_hint
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.variational._parser import Parser
from stsg.adaptor.variational._strings import Strings
from stsg.adaptor.variational.posterior import Weights

Item = TypeVar("Item")
Result = TypeVar("Result")
Runs = list[tuple[int, int]]  # of strings: the first, and the one after the last

_LEAST_CELLS = 50_000  # in a block, to be worth a hand-over


def blocks(start: NDArray[np.int64], compiled: CompiledGrammar, most: int = 32) -> Runs:
    """Runs of the strings with these starts that have about equal numbers of spans."""
    spans = np.append(0, np.cumsum(np.diff(start) ** 2)) / 2
    count = min(int(spans[-1] * len(compiled.symbols) / _LEAST_CELLS) + 1, most)
    cuts = np.searchsorted(spans, spans[-1] * np.arange(1, count) / count)
    return list(pairwise(sorted({0, *cuts.tolist(), len(start) - 1})))


def share(pool: Executor, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """As `pool.map`, but threads help themselves. A future for each block would cost a tenth."""
    waiting = iter(list(range(len(items))))  # a list's iterator gives each number to one thread
    results: dict[int, Result] = {}

    def do(number: int) -> None:
        results[number] = work(items[number])

    future: Future[Any] | None = pool.submit(_drain, pool, do, waiting)
    try:
        while future:
            future = future.result()
    finally:
        deque(waiting, maxlen=0)  # after Ctrl-C, the rest is dropped
    return [results[number] for number in range(len(items))]


def _drain(pool: Executor, do: Callable[[int], None], waiting: Iterator[int]) -> Future[Any] | None:
    """Each thread calls in the next. By then the caller sleeps, so that one finds a free core."""
    helper = pool.submit(_drain, pool, do, waiting) if length_hint(waiting) > 1 else None
    try:
        for number in waiting:
            do(number)
    finally:
        deque(waiting, maxlen=0)  # and after a failure
    return helper


class Workers:
    """A parser for each thread of a pool, all with the same sticks and weights."""

    def __init__(self, compiled: CompiledGrammar, sticks: Strings, pool: Executor) -> None:
        self._compiled = compiled
        self._strings = sticks
        self._pool = pool
        self._own = threading.local()

    def weigh(self, weights: Weights) -> None:
        """Call before `map`, and again if other workers have weighed the same sticks."""
        self._strings.weigh(weights.sticks)
        self._weights = np.concatenate([weights.rules, weights.new_strings])

    def map(self, *passes: tuple[Callable[[Parser, int, int], Result], Runs]) -> list[Result]:
        """Each pass's `work(parser, first, end)` for each of its runs."""

        def run(job: tuple[Callable[[Parser, int, int], Result], tuple[int, int]]) -> Result:
            work, bounds = job
            if not hasattr(self._own, "parser"):
                self._own.parser = Parser(self._compiled, self._strings)
            self._own.parser.weigh(self._weights)
            return work(self._own.parser, *bounds)

        return share(self._pool, run, [(work, each) for work, runs in passes for each in runs])
