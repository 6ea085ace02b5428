"""The `learned` feature: what translating the training pairs shows about each kind of rule.

A table knows its own pairs by heart. So the corpus is cut into folds, and each is translated with a
table and a language model made from the others.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from corpora.arrays import starts
from corpora.bitext import Bitext
from decoder_io.decoder.search import Decoder
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.estimate import estimate
from decoder_io.ngram.model import places
from decoder_io.ngram.settings import DEFAULT_ORDER
from decoder_io.tuning._statistics import count_matches
from decoder_io.tuning.length import USUAL_SLOPE
from decoder_io.tuning.pool import LENGTH, REFERENCE_LENGTH
from decoder_io.tuning.sparse import Floats, Lists, fit_sparse_weights
from decoder_io.weights import starting_weights
from extract.run import Run
from extract.settings import NODES_TO_LEARN_FROM
from extract.table._traits import rule_traits
from extract.table.memory import return_freed_memory
from stsg.runs.progress import Progress
from stsg.synchronous.rules import RuleTable
from stsg.synchronous.subsets import subset

Rows = NDArray[np.int64]

_FOLDS = 4
_MOST_PAIRS = 60_000  # however short a pair is, its list takes room
_BATCH_PAIRS, _BATCH_NODES = 1000, 60_000
_SEARCH = SearchSettings(pop_limit=30)
_N_BEST = 30
_MOST_BITS = 22
_GREATEST_VALUE = 20  # Moses reads its exponential, as a single-precision number
_FEATURE = "learned"
_STAGE = "Learning from translations"


@dataclass(frozen=True)
class TraitWeights:
    """They hold for tables whose labels and words are numbered as the run's."""

    weights: Floats  # a power of two of them

    def traits_of(self, table: RuleTable) -> "csr_array[np.float32]":
        start, slots = rule_traits(table, len(self.weights).bit_length() - 1)
        rows = np.ones(len(slots), np.float32), slots, start.astype(np.int32)
        return csr_array(rows, shape=(len(table), len(self.weights)))

    def added_to(self, table: RuleTable) -> RuleTable:
        values = (self.traits_of(table) @ self.weights).clip(-_GREATEST_VALUE, _GREATEST_VALUE)
        return replace(table, features={**table.features, _FEATURE: values})


class _Batch(NamedTuple):
    sizes: NDArray[np.int64]  # of its lists
    scores: Floats
    counts: Floats
    uses: "csr_array[np.float32]"


def learn_traits(
    run: Run, blocks_of: Callable[[Run], Iterable[RuleTable]], threads: int, progress: Progress
) -> TraitWeights:
    """`blocks_of` makes a tree-to-string table without this feature."""
    rows = _spread_rows(run.bitext)
    bits = min(_MOST_BITS, (8 * len(run.bitext.trees.label)).bit_length())
    learned = TraitWeights(np.zeros(1 << bits, np.float32))
    if len(rows) < _FOLDS:
        return learned
    folds: list[Lists] = []

    def translate_fold(held_out: Rows) -> Lists:
        rest = _part(run, np.setdiff1d(rows, held_out))
        table = RuleTable.joined([learned.added_to(block) for block in blocks_of(rest)])
        lm = estimate(rest.bitext.strings, DEFAULT_ORDER).compiled
        del rest
        return_freed_memory()
        done, batches = sum(len(fold.start) - 1 for fold in folds), []
        for batch in _translate(Decoder(table, lm, "source", _SEARCH, threads), run, held_out):
            batches.append(batch)
            done += len(batch.sizes)
            progress(_STAGE, done, len(rows))
        return _lists(batches, table, learned)

    progress(_STAGE, 0, len(rows))
    # Neighbours stay together, since a document's sentences share their rare words.
    for held_out in np.array_split(rows, _FOLDS):
        folds.append(translate_fold(held_out))
        # The next fold's lists then show the mistakes that these weights make.
        learned = TraitWeights(fit_sparse_weights(folds))
        return_freed_memory()
    return learned


def _pairs_with(nodes: int, bitext: Bitext) -> int:
    return max(1, len(bitext) * nodes // len(bitext.trees.label))


def _spread_rows(bitext: Bitext) -> Rows:
    """Every pair or, if they are too many, evenly spaced ones."""
    count = min(len(bitext), _MOST_PAIRS, _pairs_with(NODES_TO_LEARN_FROM, bitext))
    return np.arange(count) * len(bitext) // count


def _part(run: Run, rows: Rows) -> Run:
    bitext, nodes = subset(run.bitext, rows)
    trees = replace(bitext.trees, words=run.bitext.trees.words)
    strings = replace(bitext.strings, words=run.bitext.strings.words)
    samples = [each[nodes] for each in run.samples]
    return replace(run, bitext=replace(bitext, trees=trees, strings=strings), samples=samples)


def _translate(decoder: Decoder, run: Run, rows: Rows) -> Iterator[_Batch]:
    """The scores leave out the learned feature, which is fitted afresh."""
    weights = starting_weights(decoder.grammar.features, "source")
    size = min(_BATCH_PAIRS, _pairs_with(_BATCH_NODES, run.bitext))
    for first in range(0, len(rows), size):
        pairs = _part(run, rows[first : first + size]).bitext
        lists, uses = decoder.prepare(pairs.trees).rule_uses(weights, _N_BEST)
        in_references = places(lists.translations.words, pairs.strings.words)
        counts = count_matches(lists, in_references, pairs.strings, 1)[0]
        others = [0 if name == _FEATURE else weights[name] for name in lists.feature_names]
        scores = (lists.features * np.array(others, np.float32)).sum(1)
        yield _Batch(np.diff(lists.start), scores, counts, uses)
        # No weight of `words` suits every pair of languages, so go half way to a better one.
        best = counts[lists.start[:-1]].sum(0, np.float64)
        weights["words"] -= float(np.log(best[LENGTH] / best[REFERENCE_LENGTH])) / USUAL_SLOPE / 2


def _lists(batches: list[_Batch], table: RuleTable, learned: TraitWeights) -> Lists:
    sizes, scores, counts, by_batch = zip(*batches, strict=True)
    uses = vstack(by_batch, "csr")
    used = np.flatnonzero(np.bincount(uses.indices))
    return Lists(
        starts(np.concatenate(sizes)),
        np.concatenate(scores),
        np.concatenate(counts),
        uses[:, used],
        learned.traits_of(table.select(used)),
    )
