"""From derivations to counted rules, in steps that are each small enough for memory.

1. Runs of pairs are counted. Each batch of their tallies is dealt into buckets by source key.
2. A *part* is a range of buckets, chosen when their sizes are known. Merging a part's tallies from
   all batches gives all that its rules need, but for the totals of their target sides.
3. The parts' target sides are dealt and summed in the same way.

Counts are whole numbers until they are weighed, and parts are ranges of keys in order, so no result
depends on how many runs, batches or parts there are.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Bitext
from corpora.errors import StsgError
from extract.cluster.tasks import Keep, Kept, Tasks, joined, local_tasks
from extract.table._merge import COUNTED, PRIORITIES, deal, merge, total_sides
from extract.table.memory import Plan, plan_counting, return_freed_memory, rules_in_a_block
from stsg.runs.progress import Progress, silent
from stsg.synchronous import Pairs, RuleCounter
from stsg.synchronous.derivations import Derivations, ghkm
from stsg.synchronous.rules import JoinLimits, RuleShape
from stsg.synchronous.subsets import subset

Records = NDArray[np.void]
_Item = TypeVar("_Item")

# Their number grows exponentially with the limits of composition.
MOST_RULES_OF_A_PAIR = 1_000_000
_MOST_TASKS = 128  # of a step, where memory allows; each hands a piece to each of the next
_NODES_IN_A_RUN = 250_000
_TALLIES_IN_A_PART = 250_000  # so few that its arrays stay in the processor's cache


@dataclass(frozen=True)
class Counting:
    """What is counted, how GHKM and the samples are weighed, and what is kept for each source."""

    shape: RuleShape
    limits: JoinLimits
    string_is_source: bool
    weights: tuple[float, float] = (1.0, 0.0)  # of a use by GHKM, and by one sample
    min_count: float = 0.0
    max_translations: int = 0
    usual_weights: tuple[float, float] | None = None  # for a second count; by default, `weights`


class _Dealt(NamedTuple):
    """Records in order of their buckets."""

    records: Kept
    start: NDArray[np.int32]  # of each bucket

    def within(self, buckets: tuple[int, int]) -> Kept:
        return self.records[self.start[buckets[0]] : self.start[buckets[1]]]


class _Merged(NamedTuple):
    """What merging a part tells of it."""

    by_label: NDArray[np.float64]
    of_ghkm: int
    by_priority: NDArray[np.intp]
    side_start: NDArray[np.int32]


class CountedRules:
    """`by_label` is the count of all rules with each root label, and `of_ghkm` the number of rules
    that GHKM alone would give."""

    def __init__(
        self,
        bitext: Bitext,
        samples: list[Derivations],
        counting: Counting,
        plan: Plan,
        tasks: Tasks,
        progress: Progress,
    ) -> None:
        self._counting, self._plan, self._tasks, self._progress = counting, plan, tasks, progress
        self._rules: list[Kept] = []  # by part
        self._sides: list[_Dealt] = []
        self._by_priority = np.zeros(PRIORITIES, np.intp)
        self.of_ghkm, labels = 0, len(bitext.trees.labels)
        by_label = np.zeros((labels, 2))
        for part, (rules, sides) in self._merge(self._count(bitext, samples), labels):
            self._rules.append(rules)
            self._sides.append(_Dealt(sides, part.side_start))
            self._by_priority += part.by_priority
            self.of_ghkm += part.of_ghkm
            by_label += part.by_label
        self.by_label = (by_label * counting.weights).sum(axis=1)

    def best(self, budget: float) -> tuple[int, Iterator[Records]]:
        """The rules of the highest priorities, no more than `budget` but never none.

        Returns their number, and blocks of them in which each source side's rules are adjacent.
        Blocks are of one size, so that a file's bytes do not depend on the parts.
        """
        from_here_up = np.cumsum(self._by_priority[::-1])[::-1]
        too_many = int(np.count_nonzero(from_here_up > budget))
        least = min(too_many, max(0, int(np.count_nonzero(from_here_up)) - 1))
        size = rules_in_a_block(self._counting.limits)
        return int(from_here_up[least]), _blocks(self._finish(least), size)

    def _count(self, bitext: Bitext, samples: list[Derivations]) -> list[_Dealt]:
        node_start = bitext.trees.start
        runs = min(math.ceil(node_start[-1] / _NODES_IN_A_RUN), _MOST_TASKS)
        runs = max(runs, math.ceil(node_start[-1] / self._plan.tallies))
        runs += -runs % self._plan.threads
        cuts = np.unique(np.searchsorted(node_start, np.linspace(0, node_start[-1], runs + 1)))

        def calls() -> Iterator[tuple[Any, ...]]:
            for first, end in pairwise(cuts.tolist()):
                run, nodes = subset(bitext, slice(first, end))
                states = tuple(each[nodes] for each in samples)
                yield self._counting, self._plan.tallies, first, run, states

        counted = self._tasks.map(_count_run, calls())
        batches: list[_Dealt] = []
        for starts, kept in self._reporting(counted, "Counting rules", len(cuts) - 1):
            batches += map(_Dealt, kept, starts)
            self._plan.require_fit(len(batches))
        return batches

    def _merge(self, batches: list[_Dealt], labels: int) -> Iterator[tuple[_Merged, list[Kept]]]:
        parts = self._ranges(batches)
        calls = (
            (self._counting, labels, [each.within(part) for each in batches]) for part in parts
        )
        return self._reporting(self._tasks.map(_merge_part, calls), "Merging counts", len(parts))

    def _finish(self, least_priority: int) -> Iterator[Records]:
        ranges = self._ranges(self._sides)
        weights = self._counting.weights
        calls = ((weights, [sides.within(each) for sides in self._sides]) for each in ranges)
        totals = [kept for _, (kept,) in self._tasks.map(_total_sides, calls)]
        return_freed_memory()
        # A range's totals are in the order of its sides: the first part's, then the second's..
        edges, done = [ranges[0][0], *(end for _, end in ranges)], np.zeros(len(ranges), np.int64)
        for rules, sides in zip(self._rules, self._sides, strict=True):
            first, done = done, done + np.diff(sides.start[edges])
            own = [each[a:b] for each, a, b in zip(totals, first, done, strict=True)]
            yield next(self._tasks.map(_finish_part, [(least_priority, [rules], own)]))[0]

    def _ranges(self, dealt: Sequence[_Dealt]) -> list[tuple[int, int]]:
        """Ranges of buckets that each have about as many records as a task should."""
        start = np.zeros(len(dealt[0].start), np.int64)
        for each in dealt:
            start += each.start
        size = min(max(_TALLIES_IN_A_PART, int(start[-1]) // _MOST_TASKS), self._plan.tallies)
        self._plan.require_fit(len(dealt), int(np.diff(start).max()))
        edges = [0]
        while edges[-1] < len(start) - 1:
            fitting = int(np.searchsorted(start, start[edges[-1]] + size, side="right")) - 1
            edges.append(max(fitting, edges[-1] + 1))
        return list(pairwise(edges))

    def _reporting(self, results: Iterable[_Item], stage: str, total: int) -> Iterator[_Item]:
        self._progress(stage, 0, total)
        for done, result in enumerate(results, 1):
            yield result
            self._progress(stage, done, total)


@contextmanager
def count_rules(
    bitext: Bitext,
    samples: list[Derivations],
    counting: Counting,
    *,
    threads: int = 1,
    memory: int | None = None,
    cluster: Tasks | None = None,
    scratch: Path | None = None,
    progress: Progress = silent,
) -> Iterator[CountedRules]:
    """Count the rules of GHKM's derivations and of the samples, here or on a cluster.

    Counts that would not fit in `memory` bytes wait on disk, in `scratch` or else in the system's
    temporary folder.
    """
    plan = plan_counting(memory, bitext, len(samples), threads, has_scratch=scratch is not None)
    here = local_tasks(plan.threads, plan.in_memory, scratch)
    with nullcontext(cluster) if cluster else here as tasks:
        yield CountedRules(bitext, samples, counting, plan, tasks, progress)


def _count_run(
    keep: Keep,
    counting: Counting,
    batch: int,
    first: int,
    bitext: Bitext,
    samples: Sequence[Derivations],
) -> list[NDArray[np.int32]]:
    """Keeps each batch of tallies of the pairs from `first` on, and returns its buckets' starts."""
    starts = []

    def take(tallies: Records) -> None:
        tallies["place"]["pair"] += first
        dealt, start, _ = deal(tallies)
        keep(dealt)
        starts.append(start)

    shape, limits, derivations = counting.shape, counting.limits, [ghkm(bitext), *samples]
    counter = RuleCounter(Pairs(bitext), derivations, shape, limits, counting.string_is_source)
    try:
        counter.count(take, batch, MOST_RULES_OF_A_PAIR)
    except OverflowError as error:
        raise StsgError(
            f"pair {bitext.position[error.args[0]] + 1} alone has over {MOST_RULES_OF_A_PAIR:,} "
            f"rules, the most allowed; lower --compose ({limits.rules}), --max-variables "
            f"({limits.variables}) or --max-words ({limits.words})"
        ) from None
    return starts


def _merge_part(keep: Keep, counting: Counting, labels: int, tallies: Records) -> _Merged:
    """Keeps the part's rules, and then their target sides."""
    rules, sides, by_label, of_ghkm = merge(tallies, counting, labels)
    sides, side_start, moved_to = deal(sides)
    rules["target"] = moved_to[rules["target"]]
    keep(rules)
    keep(sides)
    by_priority = np.bincount(rules["priority"], minlength=PRIORITIES)
    return _Merged(by_label, of_ghkm, by_priority, side_start)


def _total_sides(keep: Keep, weights: tuple[float, float], sides: Records) -> None:
    keep(total_sides(sides, weights))


def _finish_part(_: Keep, least_priority: int, rules: Records, totals: NDArray[Any]) -> Records:
    rules = rules.compress(rules["priority"] >= least_priority)
    rules["target_count"] = totals[rules["target"]]
    return rules


def _blocks(parts: Iterable[Records], size: int) -> Iterator[Records]:
    rest = np.empty(0, COUNTED)
    for part in parts:
        rest = joined([rest, part])
        while len(rest) > size:
            yield rest[:size]
            rest = rest[size:]
    yield rest
