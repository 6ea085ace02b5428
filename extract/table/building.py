"""From a run's derivations to a scored rule table, whole or a block at a time."""

import math
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from decoder_io.export import rule_shape
from extract.cluster import Cluster
from extract.run import Run
from extract.settings import AUTO_SIZE, TableOptions, default_threads
from extract.table import counting as steps
from extract.table.counting import Counting, Records
from extract.table.memory import (
    LEFT_BY_LEARNING,
    RULES_IN_A_BLOCK,
    plan_table,
    return_freed_memory,
    room_for_fold,
    threads_for_learning,
)
from extract.table.scoring import Scorer
from extract.table.tasks import LocalTasks, Tasks
from stsg.runs.progress import Progress, silent
from stsg.synchronous.rules import JoinLimits, RuleShape, RuleTable
from stsg.synchronous.subsets import subset

if TYPE_CHECKING:
    from extract.table.learning import TraitWeights

# A table this small costs a decoder nothing, and its corpus has no rule to spare.
_FEWEST_RULES_BY_DEFAULT = 100_000


@dataclass(frozen=True)
class Resources:
    """What a table may be made with. None of it changes the table."""

    threads: int = field(default_factory=default_threads)
    memory: int | None = None  # bytes
    cluster: Cluster | None = None
    scratch: Path | None = None  # by default, the system's temporary folder


def build_table(
    run: Run,
    options: TableOptions = TableOptions(),
    shape: RuleShape | None = None,
    progress: Progress = silent,
) -> RuleTable:
    """Compose, count, prune and score. The shape is by default the one that the format needs."""
    return RuleTable.joined(list(table_blocks(run, options, shape, Resources(), progress)))


def table_blocks(
    run: Run,
    options: TableOptions,
    shape: RuleShape | None,
    resources: Resources,
    progress: Progress = silent,
) -> Generator[RuleTable]:
    """`build_table`'s rules, in one or more blocks."""
    options = options.for_run(run.settings)
    shape = shape or rule_shape(options.format, options.tree_side)
    learned = _learn(run, resources, progress) if options.learn else None
    counting, labels = _counting(run, options, shape), len(run.bitext.trees.labels)
    progress("Counting rules", 0, None)
    cluster, memory = resources.cluster, resources.memory
    if memory and learned:
        memory = max(1, memory - LEFT_BY_LEARNING)
    plan = plan_table(memory, counting, run.bitext, run.samples, resources.threads)
    with ExitStack() as stack:
        spill = None
        if plan.spills and not cluster:
            spill = Path(stack.enter_context(TemporaryDirectory(dir=resources.scratch)))
        pool = ThreadPoolExecutor(plan.threads)
        stack.callback(pool.shutdown, cancel_futures=True)
        tasks: Tasks = cluster or LocalTasks(pool, spill)
        merged = _merged_parts(run, counting, plan.tasks, tasks, progress)
        summary = sum(tasks.fetch(part[1]) for part in merged)
        by_label, of_ghkm, by_priority = np.split(summary, [2 * labels, 2 * labels + 1])
        least = _least_priority(by_priority, _budget(options, of_ghkm[0]))
        parts = _finished_parts(counting, merged, least, tasks)
        del merged
        scorer = Scorer(run, options, shape, counting.mean(by_label.reshape(labels, 2)))
        total, done = int(by_priority[least:].sum()), 0
        for block in _blocks(map(tasks.fetch, parts)):
            progress("Scoring rules", done, total)
            yield learned.added_to(scorer.table(block)) if learned else scorer.table(block)
            done += len(block)
        progress("Scoring rules", done, total)


def _learn(run: Run, resources: Resources, progress: Progress) -> "TraitWeights":
    """From the run's default tables, so that no option changes the weights or their cost."""
    from extract.table.learning import learn_traits  # SciPy is slow to load

    options = TableOptions("travatar", "source", learn=False)
    samples = len(run.samples)
    threads = threads_for_learning(resources.memory, run.bitext, samples, resources.threads)

    def blocks_of(part: Run) -> Iterator[RuleTable]:
        here = Resources(threads, room_for_fold(part.bitext, samples), None, resources.scratch)
        return table_blocks(part, options, None, here)

    learned = learn_traits(run, blocks_of, threads, progress)
    return_freed_memory()
    return learned


def _counting(run: Run, options: TableOptions, shape: RuleShape) -> Counting:
    assert options.compose is not None
    assert options.ghkm_weight is not None
    share = options.ghkm_weight if run.samples else 1.0
    return Counting(
        shape,
        JoinLimits(options.compose, options.max_variables, options.max_words),
        string_is_source=options.tree_side == "target",
        weights=(share, (1 - share) / max(1, len(run.samples))),
        min_count=options.min_count,
        max_translations=options.max_translations or 0,
    )


def _merged_parts(
    run: Run, counting: Counting, parts: int, tasks: Tasks, progress: Progress
) -> list[list[Any]]:
    node_start = run.bitext.trees.start
    cuts = np.unique(np.searchsorted(node_start, np.linspace(0, node_start[-1], parts + 1)))

    def runs() -> Iterator[tuple[Any, ...]]:
        for first, end in pairwise(cuts.tolist()):
            bitext, nodes = subset(run.bitext, slice(first, end))
            yield counting, parts, first, bitext, [each[nodes] for each in run.samples]

    counted = tasks.map(steps.count_run, runs(), parts)
    by_part = zip(*_reporting(counted, "Counting rules", len(cuts) - 1, progress), strict=True)
    labels = len(run.bitext.trees.labels)
    calls = ((counting, parts, labels, list(pieces)) for pieces in by_part)
    merged = tasks.map(steps.merge_part, calls, 2 + parts)
    return _reporting(merged, "Merging counts", parts, progress)


def _finished_parts(
    counting: Counting, merged: list[list[Any]], least_priority: int, tasks: Tasks
) -> list[Any]:
    rules, _, *by_range = zip(*merged, strict=True)
    totals = tasks.map(
        steps.total_targets, ((counting, list(sides)) for sides in by_range), len(merged)
    )
    by_part = zip(rules, *totals, strict=True)
    calls = ((least_priority, own, its_totals) for own, *its_totals in by_part)
    return [part for (part,) in tasks.map(steps.finish_part, calls, 1)]


def _budget(options: TableOptions, ghkm_rules: float) -> float:
    if options.size == "auto":
        return max(_FEWEST_RULES_BY_DEFAULT, AUTO_SIZE[options.tree_side] * ghkm_rules)
    return math.inf if options.size in ("all", None) else float(options.size) * ghkm_rules


def _least_priority(by_priority: NDArray[np.float64], budget: float) -> int:
    """The lowest that leaves no more rules than the budget, but never none."""
    from_here_up = np.cumsum(by_priority[::-1])[::-1]
    too_many = int(np.count_nonzero(from_here_up > budget))
    return min(too_many, max(0, int(np.count_nonzero(from_here_up)) - 1))


def _blocks(parts: Iterable[Records]) -> Iterator[Records]:
    """Blocks of one size, so that a file's bytes do not depend on the parts."""
    rest = np.empty(0, steps.COUNTED)
    for part in parts:
        rest = np.concatenate([rest, part])
        while len(rest) > RULES_IN_A_BLOCK:
            yield rest[:RULES_IN_A_BLOCK]
            rest = rest[RULES_IN_A_BLOCK:]
    yield rest


def _reporting(results: Iterable[Any], stage: str, total: int, progress: Progress) -> list[Any]:
    done: list[Any] = []
    progress(stage, 0, total)
    for result in results:
        done.append(result)
        progress(stage, len(done), total)
    return done
