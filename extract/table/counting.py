"""The steps from derivations to counted rules, each on a piece small enough for memory.

A run of pairs is counted, and its rules are dealt to parts by their source side's key. A part then
has all that it needs but its target sides' totals, which are dealt and summed in the same way.
Counts are whole numbers until the last step, and parts are ranges of keys in order, so no result
depends on how many runs or parts there are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Bitext
from stsg.synchronous import PLACE, Pairs, RuleCounter, RuleSpeller, number_keys
from stsg.synchronous.derivations import Derivations, ghkm
from stsg.synchronous.rules import JoinLimits, RuleShape

Records = NDArray[np.void]

COUNTED = np.dtype(
    [
        ("place", PLACE),
        ("count", "f4"),
        ("source_count", "f4"),
        ("target_count", "f4"),
        ("target", "i4"),  # among its part's distinct target sides
        ("priority", "u2"),
    ]
)
PRIORITIES = 1 << 16
_SIDE = np.dtype([("key", "u8"), ("count", "f8", 2)])


@dataclass(frozen=True)
class Counting:
    """What is counted, how GHKM and the samples are weighed, and what is kept for each source."""

    shape: RuleShape
    limits: JoinLimits
    string_is_source: bool
    weights: tuple[float, float] = (1.0, 0.0)  # of a use by GHKM, and by one sample
    min_count: float = 0.0
    max_translations: int = 0

    def mean(self, counts: NDArray[Any]) -> NDArray[np.float64]:
        mean: NDArray[np.float64] = counts[:, 0] * self.weights[0] + counts[:, 1] * self.weights[1]
        return mean


def tally(counting: Counting, bitext: Bitext, samples: list[Derivations]) -> Records:
    speller = RuleSpeller(Pairs(bitext), [ghkm(bitext), *samples], counting.shape)
    return RuleCounter(speller, counting.limits, counting.string_is_source).count()


def count_run(
    counting: Counting, parts: int, first: int, bitext: Bitext, samples: list[Derivations]
) -> list[Records]:
    """The tallies of the pairs from `first` on, for each part."""
    tallies = tally(counting, bitext, samples)
    tallies["place"]["pair"] += first
    return _deal(tallies.take(np.argsort(tallies["source_key"])), "source_key", parts)


def merge_part(counting: Counting, parts: int, labels: int, runs: list[Records]) -> list[Any]:
    """The part's rules; its counts by label, then of GHKM's rules, then of rules by priority; and
    its target sides' counts, for each part."""
    tallies = _joined(runs)
    # The first half places a key in the table, and a part's source keys are all alike.
    rule = number_keys(tallies["rule_key"], tallies["source_key"])
    counts = _sums(rule, tallies["count"])
    # Numbers go by first occurrence, so each rule keeps its earliest place in the corpus.
    tallies = tallies.compress(np.diff(np.maximum.accumulate(rule), prepend=-1) > 0)
    source = np.unique(tallies["source_key"], return_inverse=True)[1]
    targets, target = np.unique(tallies["target_key"], return_inverse=True)
    count = counting.mean(counts)
    kept = _best_first(counting, source, count, tallies["rule_key"])

    rules = np.zeros(len(kept), COUNTED)
    rules["place"] = tallies["place"][kept]
    rules["count"], rules["target"] = count[kept], target[kept]
    rules["source_count"] = counting.mean(_sums(source, counts))[source[kept]]
    rules["priority"] = _priority(rules, tallies["rule_key"][kept])
    of_ghkm = np.bincount(source, counts[:, 0] > 0).clip(0, counting.max_translations or np.inf)
    by_priority = np.bincount(rules["priority"], minlength=PRIORITIES)
    by_label = _sums(tallies["label"], counts, labels).ravel()
    sides = np.zeros(len(targets), _SIDE)
    sides["key"], sides["count"] = targets, _sums(target, counts)
    return [rules, np.r_[by_label, of_ghkm.sum(), by_priority], *_deal(sides, "key", parts)]


def total_targets(counting: Counting, sides: list[Records]) -> list[NDArray[np.float32]]:
    """For each part's target sides in one range of keys, their counts in all parts."""
    every = _joined(sides)
    side = np.unique(every["key"], return_inverse=True)[1]
    totals = counting.mean(_sums(side, every["count"]))[side].astype(np.float32)
    return np.split(totals, np.cumsum([len(each) for each in sides])[:-1])


def finish_part(least_priority: int, rules: Records, totals: list[NDArray[Any]]) -> list[Records]:
    rules = rules.compress(rules["priority"] >= least_priority)
    rules["target_count"] = np.concatenate(totals)[rules["target"]]
    return [rules]


def _priority(rules: Records, key: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """Pruning drops rare rules first, and joined ones sooner, since their pieces remain."""
    pieces = np.bitwise_count(rules["place"]["choices"]) + np.float32(1)
    worth = (rules["count"] / np.sqrt(pieces)).clip(2.0**-16, 2.0**15)
    # A positive float's leading bits are its logarithm, roughly; the key breaks the many ties.
    steps = (worth.view(np.uint32) >> 18) - ((127 - 16) << 5)
    return np.asarray(steps << 6 | key >> np.uint64(58), np.uint16)


def _best_first(
    counting: Counting,
    source: NDArray[np.intp],
    count: NDArray[np.float64],
    key: NDArray[np.uint64],
) -> NDArray[np.intp]:
    kept = np.flatnonzero((count > 0) & (count >= counting.min_count))
    kept = kept[np.argsort(key[kept], kind="stable")]
    falling_count = ~count[kept].astype(np.float32).view(np.uint32)
    kept = kept[np.argsort(source[kept] << 32 | falling_count, kind="stable")]
    if counting.max_translations:
        rank = np.arange(len(kept)) - np.searchsorted(source[kept], source[kept])
        kept = kept[rank < counting.max_translations]
    return kept


def _sums(group: NDArray[Any], counts: NDArray[Any], groups: int = 0) -> NDArray[np.float64]:
    return np.column_stack([np.bincount(group, column, groups) for column in counts.T])


def _joined(arrays: list[Records]) -> Records:
    """NumPy copies records field by field, but bytes all at once."""
    return np.concatenate([each.view(np.uint8) for each in arrays]).view(arrays[0].dtype)


def _deal(records: Records, key: str, parts: int) -> list[Records]:
    """Cut records that are sorted by key."""
    bounds = np.array([(part << 64) // parts for part in range(1, parts)], np.uint64)
    return np.split(records, np.searchsorted(records[key], bounds))
