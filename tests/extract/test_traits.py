from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from extract.settings import TableOptions
from extract.table._traits import rule_traits
from extract.table.building import build_table
from extract.table.traits import TraitWeights, WordClasses
from stsg.synchronous.rules import RuleShape
from tests.examples import random_pairs, run_of
from tests.oracles import traits as naive

CLASSES = WordClasses(np.array([0, 1, 0], np.int32), np.array([1, 1, 0], np.int32))


@pytest.fixture(scope="module")
def run():
    return run_of(random_pairs(5, 80, most_words=6), sweeps=3, samples=2)


def users_of_each(by_rule):
    """What remains of the traits when their names are forgotten."""
    users = {}
    for rule, traits in enumerate(by_rule):
        for trait in traits:
            users.setdefault(trait, []).append(rule)
    return Counter(map(tuple, users.values()))


@pytest.mark.parametrize(
    ("tree_side", "flat"), [("source", False), ("target", True), ("target", False)]
)
def test_traits_equal_their_naive_twins_but_for_their_names(run, tree_side, flat):
    table = build_table(run, TableOptions("jsonl", tree_side), RuleShape(flat=flat))
    classes, spelled, source_count = None, None, table.tree_count
    if tree_side == "target":
        classes, source_count = CLASSES, table.string_count
        words = table.tree_words, table.string_words
        spelled = [dict(zip(*side, strict=True)) for side in zip(words, classes, strict=True)]
    start, slots = rule_traits(table, table.count, source_count, 31, classes)
    found = users_of_each(slots[first:end].tolist() for first, end in pairwise(start))
    assert len(table) > 500
    assert found == users_of_each(
        naive.traits(rule, count, spelled) for rule, count in zip(table, source_count, strict=True)
    )


@pytest.mark.parametrize("classes", [None, CLASSES])
def test_stored_weights_give_the_same_values(run, tmp_path, classes):
    table = build_table(run, TableOptions("jsonl"))
    weights = TraitWeights(np.random.default_rng(1).normal(size=1024).astype(np.float32), classes)
    weights.save(tmp_path / "learned.npz")
    loaded = TraitWeights.load(tmp_path / "learned.npz")
    assert list(loaded.added_to(table)) == list(weights.added_to(table))
