"""Fits the `learned` feature: what translating the training pairs shows about each kind of rule.

A table knows its own pairs by heart, so each pair is translated with a table and a language model
made from others. A corpus is dealt into groups of bounded size. The first is cut into folds, each
translated by the other folds. Every further group is translated by the one before it.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from corpora.arrays import (
    joined_columns,
    ranges_of,
    some_sentences,
    starts,
    tree_yields,
    with_own_words,
)
from corpora.bitext import Bitext, Sentences, Trees
from corpora.brackets import with_plain_brackets
from corpora.direction import TREE_TO_STRING, Direction
from corpora.workers import Workers
from decoder_io.decoder.search import Decoder
from decoder_io.decoder.settings import SearchSettings
from decoder_io.filtering import sieve_for
from decoder_io.ngram.estimate import estimate
from decoder_io.ngram.settings import DEFAULT_ORDER
from decoder_io.tuning.length import USUAL_SLOPE
from decoder_io.tuning.pool import LENGTH, REFERENCE_LENGTH
from decoder_io.tuning.sparse import (
    Floats,
    Lists,
    bleu_counts,
    fit_sparse_weights,
    with_own_columns,
)
from decoder_io.weights import starting_weights
from extract.run import Run
from extract.settings import NODES_TO_LEARN_FROM
from extract.table.scoring import Wanted
from extract.table.traits import FEATURE, TraitWeights, WordClasses
from stsg.bracketing.word_classes import word_classes
from stsg.runs.progress import Progress
from stsg.runs.sizes import return_freed_memory
from stsg.synchronous.rules import RuleTable
from stsg.synchronous.subsets import count_views, spelled_subset, view

Rows = NDArray[np.int64]
# What a function makes of each block of the wanted rules of a run.
BlocksOf = Callable[[Run, Wanted, Callable[[RuleTable], RuleTable]], Iterable[RuleTable]]

_FOLDS = 4
_MOST_PAIRS = 60_000  # in a group: however short a pair is, its list takes room
_BATCH_PAIRS, _BATCH_NODES = 1000, 60_000
_TREE_SEARCH = SearchSettings(pop_limit=30, loose=False)
_CHART_SEARCH = SearchSettings(pop_limit=20, max_span=12)
_N_BEST = 30
_MOST_BITS = 22
_CLASSES = 50
_MOST_WORDS_FOR_CLASSES = 1 << 24
_STAGE = "Learning from translations"


class _Batch(NamedTuple):
    sizes: NDArray[np.int64]  # of its lists
    scores: Floats
    counts: Floats
    uses: "csr_array[np.float32]"


def learn_traits(
    run: Run,
    blocks_of: BlocksOf,
    threads: int,
    progress: Progress,
    direction: Direction = TREE_TO_STRING,
    workers: Workers | None = None,
) -> TraitWeights:
    """`blocks_of` makes a table for this direction, without this feature.

    Each step needs the one before, so one of the `workers` takes it whole, on so many `threads`.
    """
    rows, workers = _one_view(run.bitext), workers or Workers(threads)
    learned = _untrained(run.bitext, direction, workers)
    if len(rows) < _FOLDS:
        return learned
    groups = _groups(rows, min(_MOST_PAIRS, _pairs_with(NODES_TO_LEARN_FROM, run.bitext)))
    total, done = sum(map(len, groups)), 0

    size = min(_BATCH_PAIRS, _pairs_with(_BATCH_NODES, run.bitext))
    lists_of = partial(
        _lists_of, blocks_of=blocks_of, direction=direction, batch_size=size, threads=threads
    )

    def report(more: int) -> None:
        progress(_STAGE, done + more, total)

    def translate(held_out: Rows, rest: Rows) -> Lists:
        nonlocal done
        pairs, others = spelled_subset(run.bitext, held_out)[0], _part(run, rest)
        found = workers.run(lists_of, pairs, others, learned, None if workers.is_remote else report)
        done += len(held_out)
        report(0)
        return found

    progress(_STAGE, 0, total)
    # Neighbours stay together, since a document's sentences share their rare words.
    folds, lists = np.array_split(groups[0], _FOLDS), []
    for fold, held_out in enumerate(folds):
        lists.append(translate(held_out, np.concatenate(folds[:fold] + folds[fold + 1 :])))
        # The next fold's lists then show the mistakes that these weights make.
        learned = replace(learned, weights=workers.run(fit_sparse_weights, lists))
        return_freed_memory()
    # Earlier lists are dropped. What they taught remains as the centre of the prior.
    for rest, held_out in pairwise(groups):
        lists.clear()
        lists.append(translate(held_out, rest))
        learned = replace(learned, weights=workers.run(fit_sparse_weights, lists, learned.weights))
        return_freed_memory()
    return learned


def _one_view(bitext: Bitext) -> Rows:
    """A row for each pair, in order. A pair's other views would give its translation away, so the
    views take turns."""
    views = count_views(bitext)
    pairs = np.arange(len(bitext) // views)
    return pairs + pairs % views * len(pairs)


def _groups(rows: Rows, size: int) -> list[Rows]:
    """Of `size` evenly spaced pairs, or one of all. Each further group costs as much and gains
    less, so their number grows with the square root of the corpus."""
    groups = max(1, round(math.sqrt(len(rows) / size)))
    count = min(len(rows), groups * size)
    chosen = rows[np.arange(count) * len(rows) // count]
    return [chosen[group::groups] for group in range(groups)]


def _untrained(bitext: Bitext, direction: Direction, workers: Workers) -> TraitWeights:
    pairs = view(bitext, 0)[0]
    weights = np.zeros(1 << min(_MOST_BITS, (8 * len(pairs.trees.label)).bit_length()), np.float32)
    if direction.reads_trees:
        return TraitWeights(weights)
    calls = ((_sample_of(side), _CLASSES) for side in (tree_yields(pairs.trees), pairs.strings))
    return TraitWeights(weights, WordClasses(*workers.map(word_classes, calls)))


def _sample_of(text: Sentences) -> Sentences:
    """All of it or, if it is long, evenly spaced runs of its sentences."""
    runs = ranges_of(text.start, 1 << 16)[:: len(text.word) // _MOST_WORDS_FOR_CLASSES + 1]
    columns = joined_columns((some_sentences(text, run) for run in runs), word=np.int32)
    return Sentences(text.words, *columns)


def _source(bitext: Bitext, direction: Direction) -> Trees | Sentences:
    return bitext.trees if direction.reads_trees else bitext.strings


def _target(bitext: Bitext, direction: Direction) -> Sentences:
    """With only its own words, spelled as the decoder writes them."""
    if direction.reads_trees:
        return with_own_words(bitext.strings)
    return with_plain_brackets(with_own_words(tree_yields(bitext.trees)))


def _pairs_with(nodes: int, bitext: Bitext) -> int:
    return max(1, len(bitext) * nodes // len(bitext.trees.label))


def _part(run: Run, rows: Rows) -> Run:
    bitext, nodes = spelled_subset(run.bitext, rows)
    assert not isinstance(nodes, slice)
    return replace(run, bitext=bitext, samples=[each.take(nodes, 0) for each in run.samples])


def _lists_of(
    held_out: Bitext,
    others: Run,
    learned: TraitWeights,
    report: Callable[[int], None] | None,
    *,
    blocks_of: BlocksOf,
    direction: Direction,
    batch_size: int,
    threads: int,
) -> Lists:
    """The translations of some pairs by the `others`. `report` is told how many are done."""
    usable = sieve_for(_source(held_out, direction))
    table = RuleTable.joined(blocks_of(others, usable, learned.added_to))
    lm = estimate(_target(others.bitext, direction), DEFAULT_ORDER).compiled
    return_freed_memory()
    search = _TREE_SEARCH if direction.reads_trees else _CHART_SEARCH
    decoder, batches = Decoder(table.with_own_words(), lm, direction.tree_side, search, threads), []
    for batch in _translate(decoder, direction, held_out, batch_size):
        batches.append(batch)
        if report:
            report(sum(len(each.sizes) for each in batches))
    return _lists(batches, table, learned)


def _translate(
    decoder: Decoder, direction: Direction, bitext: Bitext, size: int
) -> Iterator[_Batch]:
    """The scores leave out the learned feature, which is fitted afresh."""
    weights = starting_weights(decoder.feature_names, direction.tree_side)
    for first in range(0, len(bitext), size):
        pairs = spelled_subset(bitext, slice(first, first + size))[0]
        source = with_own_words(_source(pairs, direction))  # the decoder looks up every word
        lists, uses = decoder.prepare(source).rule_uses(weights, _N_BEST)
        counts = bleu_counts(lists, _target(pairs, direction))
        others = [0 if name == FEATURE else weights[name] for name in lists.feature_names]
        scores = (lists.features * np.array(others, np.float32)).sum(1)
        # A list's translations share most of their rules, and those cannot change its order.
        sizes = np.diff(lists.start)
        yield _Batch(sizes, scores, counts, uses - uses[np.repeat(lists.start[:-1], sizes)])
        # No weight of `words` suits every pair of languages, so go half way to a better one.
        best = counts[lists.start[:-1]].sum(0, np.float64)
        weights["words"] -= float(np.log(best[LENGTH] / best[REFERENCE_LENGTH])) / USUAL_SLOPE / 2


def _lists(batches: list[_Batch], table: RuleTable, learned: TraitWeights) -> Lists:
    sizes, scores, counts, by_batch = zip(*batches, strict=True)
    (uses,), rules = with_own_columns([vstack(by_batch, "csr")])
    return Lists(
        starts(np.concatenate(sizes)),
        np.concatenate(scores),
        np.concatenate(counts),
        uses,
        learned.traits_of(table.select(rules.astype(np.intp))),
    )
