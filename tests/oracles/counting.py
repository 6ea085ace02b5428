"""Merging tallies, with dictionaries."""

import math
from collections import defaultdict

import numpy as np


def merge(tallies, counting):
    """The kept rules in order, as (first tally, count, source count, target count)."""
    first, counts = {}, defaultdict(lambda: np.zeros(2))
    for tally in tallies:
        first.setdefault(tally["rule_key"], tally)
        for side in "rule_key", "source_key", "target_key":
            counts[side, tally[side]] += tally["count"]

    def count(tally, side):
        return float(counts[side, tally[side]] @ counting.weights)

    by_source = defaultdict(list)
    for _, tally in sorted(first.items()):
        if count(tally, "rule_key") > 0 and count(tally, "rule_key") >= counting.min_count:
            by_source[tally["source_key"]].append(tally)
    return [
        (tally, *(count(tally, side) for side in ("rule_key", "source_key", "target_key")))
        for _, rules in sorted(by_source.items())
        for tally in sorted(rules, key=lambda each: -count(each, "rule_key"))[
            : counting.max_translations or None
        ]
    ]


def priority(tally, count):
    """32 equal steps to each doubling of a rule's worth, then 64 by its key."""
    pieces = int(tally["place"]["choices"]).bit_count() + 1
    fraction, exponent = math.frexp(count / math.sqrt(pieces))
    step = 32 * (exponent - 1 + 16) + int(32 * (2 * fraction - 1))
    return 64 * step + int(tally["rule_key"]) // 2**58
