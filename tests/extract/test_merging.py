"""The kernels that deal and merge tallies, against their twin."""

from collections import Counter

import numpy as np
import pytest

from extract.table._merge import deal, merge, total_sides
from extract.table.counting import Counting
from stsg.synchronous import Pairs, RuleCounter
from stsg.synchronous.derivations import ghkm
from stsg.synchronous.rules import JoinLimits, RuleShape
from tests.examples import random_pairs, run_of
from tests.oracles import counting as oracle


@pytest.fixture(scope="module")
def tallies():
    """In several batches, so that rules recur."""
    run, batches = run_of(random_pairs(4, 100), sweeps=4), []
    derivations = [ghkm(run.bitext), *run.samples]
    counter = RuleCounter(Pairs(run.bitext), derivations, RuleShape(), JoinLimits(3, 2, 5), False)
    counter.count(lambda batch: batches.append(batch.copy()), 200, 10**6)
    assert len(batches) > 3
    return np.concatenate(batches)


@pytest.mark.parametrize("shape", [RuleShape(), RuleShape(flat=True, unary=False)])
def test_many_derivations_counted_together_give_the_sum_of_each_alone(shape):
    run = run_of(random_pairs(3, 20), sweeps=40, samples=40, sample_every=1)

    def counts(derivations):
        total = Counter()

        def take(batch):
            keys, uses = batch["rule_key"].tolist(), batch["count"].sum(1).tolist()
            total.update(dict(zip(keys, uses, strict=True)))

        counter = RuleCounter(Pairs(run.bitext), derivations, shape, JoinLimits(3, 2, 5), False)
        counter.count(take, 500, 10**6)
        return total

    assert len(run.samples) > 32
    assert counts(run.samples) == sum((counts([each]) for each in run.samples), Counter())


def test_dealing_is_a_stable_sort_by_bucket(tallies):
    dealt, start, moved_to = deal(tallies)
    bucket = tallies["source_key"] >> 52
    assert dealt.tobytes() == tallies[np.argsort(bucket, kind="stable")].tobytes()
    assert dealt[moved_to].tobytes() == tallies.tobytes()
    assert start.tolist() == np.searchsorted(np.sort(bucket), np.arange(4097)).tolist()


@pytest.mark.parametrize(("min_count", "max_translations"), [(0, 0), (0.75, 2)])
def test_merging_equals_its_twin(tallies, min_count, max_translations):
    counting = Counting(
        RuleShape(), JoinLimits(3, 2, 5), False, (0.5, 0.25), min_count, max_translations
    )
    rules, sides, _, _ = merge(tallies, counting, tallies["label"].max() + 1)
    targets = total_sides(sides, counting.weights)[rules["target"]]
    assert [
        (rule["place"], rule["priority"], rule["count"], rule["source_count"], target)
        for rule, target in zip(rules, targets, strict=True)
    ] == [
        (tally["place"], oracle.priority(tally, counts[0]), *counts)
        for tally, *counts in oracle.merge(tallies, counting)
    ]
