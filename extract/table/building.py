"""From a run's derivations to a scored rule table, whole or a block at a time."""

import math
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from corpora.bitext import Bitext, Sentences, Trees
from corpora.direction import Direction
from corpora.inputs import Source
from corpora.recipe import Recipe
from corpora.workers import Result, same
from decoder_io.decoder.grammar import shape_for
from decoder_io.filtering import matching_rules
from decoder_io.formats import get_format
from extract.cluster import Cluster
from extract.held_out import require_suitable_input
from extract.run import Run
from extract.settings import AUTO_SIZE, Settings, TableOptions, TreeOrigin, default_threads
from extract.stages import bitext_key, digest, stored_or_made
from extract.table.counting import Counting, Records, count_rules
from extract.table.memory import (
    LEFT_BY_LEARNING,
    room_for_fold,
    threads_for_learning,
)
from extract.table.scoring import Lexicon, Scorer, Wanted
from extract.table.spelling import Spelled, map_spelled
from stsg.runs.progress import Progress, silent
from stsg.runs.sizes import return_freed_memory
from stsg.synchronous.rules import JoinLimits, RuleShape, RuleTable
from stsg.synchronous.subsets import count_views

if TYPE_CHECKING:
    from extract.table.traits import TraitWeights

LEARNED_FILES = "learned-*.npz"  # in a run's folder
# A table this small costs a decoder nothing, and its corpus has no rule to spare.
_FEWEST_RULES_BY_DEFAULT = 100_000
_MOST_RULES_WITHOUT_PARSER = 6_000_000  # pruning these costs BLEU, so only memory bounds them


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
    """Compose, count, prune, score and filter: the table that an export writes, but in memory.

    Args:
        run: The derivations.
        options: Which rules the table has.
        shape: What its reader can tell apart and apply; by default, what `options.format` says.
        progress: Is told of each stage.

    >>> from extract import extract_grammar
    >>> run = extract_grammar(["(NN tea)"], ["thé"], ["0-0"], settings=Settings(method="ghkm"))
    >>> [rule.count for rule in build_table(run, TableOptions("jsonl", compose=1))]
    [1.0, 1.0]
    """
    options = for_format(run.directed(options), run.settings, run.tree_origin)
    shape = shape or get_format(options.format, options.tree_side).shape
    test_input = read_filter(run, options)
    table = RuleTable.joined(table_blocks(run, options, shape, Resources(), progress))
    return filtered(table, test_input, shape)


def for_format(options: TableOptions, settings: Settings, origin: TreeOrigin) -> TableOptions:
    """With the defaults that suit whoever reads `options.format`."""
    form = get_format(options.format, options.tree_side)
    return options.for_run(
        settings,
        origin,
        for_decoder=form.is_for_decoder,
        has_room_to_learn=form.takes_extra_features,
    )


def read_filter(
    run: Run, options: TableOptions, encoding: str = "utf-8"
) -> Trees | Sentences | None:
    if options.filter is None:
        return None
    return prepare_filter(options.filter, options, run.bitext, run.recipe, encoding)


def prepare_filter(
    source: Source | Trees | Sentences,
    options: TableOptions,
    bitext: Bitext,
    recipe: Recipe,
    encoding: str = "utf-8",
) -> Trees | Sentences:
    test_input = recipe.apply(source, options.direction.source, encoding)
    require_suitable_input(test_input, bitext)
    return test_input


def filtered(table: RuleTable, test_input: Trees | Sentences | None, shape: RuleShape) -> RuleTable:
    if test_input is None:
        return table
    table = table.with_own_words()
    return table.select(matching_rules(table, test_input, flat=shape.flat))


def table_blocks(
    run: Run,
    options: TableOptions,
    shape: RuleShape | None,
    resources: Resources,
    progress: Progress = silent,
) -> Generator[RuleTable]:
    """The rules in one or more blocks, whatever `options.format` and `options.filter` say.

    The shape, and any option that is None, are by default those for the built-in decoder.
    """
    for block in map_blocks(_without_words, run, options, shape, resources, progress):
        yield _with_words(run.bitext, block)


def map_blocks(
    work: Callable[[RuleTable], Result],
    run: Run,
    options: TableOptions,
    shape: RuleShape | None,
    resources: Resources,
    progress: Progress,
) -> Generator[Result]:
    """What `work` makes of each of `table_blocks`, on the worker that scored it."""
    options = options.for_run(run.settings, run.tree_origin)
    shape = shape or shape_for(options.tree_side)
    learned = _learned(run, options.direction, resources, progress) if options.learn else None
    yield from _blocks(work, run, options, shape, resources, progress, learned)


def _without_words(block: RuleTable) -> RuleTable:
    """They would be most of what a cluster sends back."""
    return replace(block, tree_words=[], string_words=[])


def _with_words(bitext: Bitext, block: RuleTable) -> RuleTable:
    return replace(block, tree_words=bitext.trees.words, string_words=bitext.strings.words)


def _blocks(
    work: Callable[[RuleTable], Result],
    run: Run,
    options: TableOptions,
    shape: RuleShape,
    resources: Resources,
    progress: Progress = silent,
    learned: "TraitWeights | None" = None,
    most_rules: float = math.inf,
    wanted: Wanted | None = None,
) -> Iterator[Result]:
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
        blocks = counted.best(min(most_rules, _budget(run, options, counted.of_ghkm)))
        total, done, tasks = sum(block.size for block in blocks), 0, counted.tasks
        progress("Scoring rules", done, total)
        scorer = tasks.share(Scorer, Lexicon.of(run.bitext), options, counted.by_label, learned)
        shared = scorer, tasks.share(same, wanted), tasks.share(same, work)
        results = map_spelled(_scored, shared, blocks, counted.pieces, shape, tasks)
        for block, result in zip(blocks, results, strict=True):
            yield result
            progress("Scoring rules", done := done + block.size, total)


def _scored(
    scorer: Scorer,
    wanted: Wanted | None,
    work: Callable[[RuleTable], Result],
    rules: Records,
    spelled: Spelled,
) -> Result:
    return work(scorer.table(rules, spelled, wanted))


def _learned(
    run: Run, direction: Direction, resources: Resources, progress: Progress
) -> "TraitWeights":
    """Fitted once for a run and a direction, and kept in its folder."""
    from extract.table.traits import TraitWeights  # SciPy is slow to load

    def save(weights: TraitWeights, path: Path) -> None:
        # The run is not locked, and may be read-only. Others would store the same bytes.
        own = path.with_name(f"{path.stem}-{os.getpid()}.npz")
        with suppress(OSError):
            weights.save(own)
            own.replace(path)

    if direction.tree_side not in run.fitted:
        key = digest(direction.tree_side, run.settings, *bitext_key(run.bitext), run.samples)
        path = run.folder and run.folder / LEARNED_FILES.replace("*", key)
        run.fitted[direction.tree_side] = stored_or_made(
            path, lambda: _learn(run, direction, resources, progress), save, TraitWeights.load
        )
    weights: TraitWeights = run.fitted[direction.tree_side]
    return weights


def _learn(
    run: Run, direction: Direction, resources: Resources, progress: Progress
) -> "TraitWeights":
    """From the run's default tables, so that no option changes the weights or their cost."""
    from extract.table.learning import learn_traits

    options = TableOptions(tree_side=direction.tree_side).for_run(run.settings, run.tree_origin)
    threads = threads_for_learning(
        resources.memory, run.bitext, len(run.samples), resources.threads
    )
    here = Resources(1) if resources.cluster else Resources(threads, scratch=resources.scratch)
    blocks_of = partial(_fold_blocks, options, here)
    learned = learn_traits(run, blocks_of, here.threads, progress, direction, resources.cluster)
    return_freed_memory()
    return learned


def _fold_blocks(
    options: TableOptions,
    resources: Resources,
    part: Run,
    wanted: Wanted,
    work: Callable[[RuleTable], RuleTable],
) -> Iterator[RuleTable]:
    resources = replace(resources, memory=room_for_fold(part.bitext, len(part.samples)))
    # A parser's trees give about a rule for each node, and memory is planned for that.
    most_rules = len(part.bitext.trees.label) if part.tree_origin == "links" else math.inf
    shape = shape_for(options.tree_side)
    return _blocks(work, part, options, shape, resources, most_rules=most_rules, wanted=wanted)


def _counting(run: Run, options: TableOptions, shape: RuleShape) -> Counting:
    assert options.compose is not None
    assert options.max_words is not None
    assert options.ghkm_weight is not None
    usual = TableOptions().for_run(run.settings).ghkm_weight
    assert usual is not None
    return Counting(
        replace(shape, adjacent=False) if run.tree_origin == "links" else shape,
        JoinLimits(options.compose, options.max_variables, options.max_words),
        string_is_source=not options.direction.reads_trees,
        weights=_weights(run, options.ghkm_weight),
        usual_weights=_weights(run, usual),
        min_count=options.min_count,
        max_translations=options.max_translations or 0,
    )


def _weights(run: Run, ghkm_weight: float) -> tuple[float, float]:
    """Of a use by GHKM and by one sample, in one view."""
    share, views = ghkm_weight if run.samples else 1.0, count_views(run.bitext)
    return share / views, (1 - share) / max(1, len(run.samples)) / views


def _budget(run: Run, options: TableOptions, ghkm_rules: float) -> float:
    if options.size == "auto" and run.tree_origin == "links":
        return _MOST_RULES_WITHOUT_PARSER
    if run.tree_origin != "links":
        # Sizes are shares of what one set of links gives. A second adds about 60% to GHKM's rules.
        ghkm_rules /= count_views(run.bitext) ** 0.7
    if options.size == "auto":
        return max(_FEWEST_RULES_BY_DEFAULT, AUTO_SIZE[options.tree_side] * ghkm_rules)
    return math.inf if options.size in ("all", None) else float(options.size) * ghkm_rules
