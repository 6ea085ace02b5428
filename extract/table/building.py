"""From a run's derivations to a scored rule table, whole or a block at a time."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from decoder_io.export import rule_shape
from extract.cluster import Cluster
from extract.run import Run
from extract.settings import AUTO_SIZE, TableOptions, default_threads
from extract.table.counting import Counting, count_rules
from extract.table.memory import (
    LEFT_BY_LEARNING,
    return_freed_memory,
    room_for_fold,
    threads_for_learning,
)
from extract.table.scoring import Scorer
from stsg.runs.progress import Progress, silent
from stsg.synchronous.rules import JoinLimits, RuleShape, RuleTable

if TYPE_CHECKING:
    from extract.table.traits import TraitWeights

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
    progress("Counting rules", 0, None)
    memory = resources.memory
    if memory and learned:
        memory = max(1, memory - LEFT_BY_LEARNING)
    with count_rules(
        run.bitext,
        run.samples,
        _counting(run, options, shape),
        threads=resources.threads,
        memory=memory,
        cluster=resources.cluster,
        scratch=resources.scratch,
        progress=progress,
    ) as counted:
        (total, blocks), done = counted.best(_budget(options, counted.of_ghkm)), 0
        scorer = Scorer(run, options, shape, counted.by_label)
        for block in blocks:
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


def _budget(options: TableOptions, ghkm_rules: float) -> float:
    if options.size == "auto":
        return max(_FEWEST_RULES_BY_DEFAULT, AUTO_SIZE[options.tree_side] * ghkm_rules)
    return math.inf if options.size in ("all", None) else float(options.size) * ghkm_rules
