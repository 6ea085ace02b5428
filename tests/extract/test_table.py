import gzip
import json
from collections import Counter, defaultdict
from itertools import islice

import pytest

from corpora.text import read_lines
from extract.job import extract_grammar
from extract.settings import Settings, TableOptions
from extract.table.building import build_table
from stsg.synchronous.derivations import ghkm
from stsg.synchronous.rules import JoinLimits, RuleShape
from tests.examples import bitext_of, random_pairs, rule_counts, run_of
from tests.oracles import synchronous as oracle

PAIRS = random_pairs(1, 150, most_words=7)


def test_ghkm_equals_its_twin():
    assert oracle.states_of(PAIRS, ghkm(bitext_of(PAIRS))) == [oracle.ghkm(*p) for p in PAIRS]


@pytest.mark.parametrize(
    "shape", [RuleShape(), RuleShape(flat=True, unary=False), RuleShape(adjacent=False)]
)
@pytest.mark.parametrize("limits", [JoinLimits(1, 2, 10), JoinLimits(3, 1, 4), JoinLimits(5, 3, 9)])
def test_composition_equals_its_twin(limits, shape):
    run = run_of(PAIRS, sweeps=4, samples=2)
    expected = Counter()
    weighted = [(ghkm(run.bitext), 0.5), *((sample, 0.25) for sample in run.samples)]
    for derivations, weight in weighted:
        for (tree, tokens, _), state in zip(
            PAIRS, oracle.states_of(PAIRS, derivations), strict=True
        ):
            for rule in oracle.joined_rules(tree, tokens, state, limits, shape):
                expected[rule] += weight
    options = TableOptions(
        "jsonl",
        compose=limits.rules,
        max_variables=limits.variables,
        max_words=limits.words,
        ghkm_weight=0.5,
        min_count=0,
    )
    assert rule_counts(build_table(run, options, shape)) == expected


def test_a_source_side_keeps_its_most_frequent_rules():
    run = run_of(PAIRS, method="ghkm")

    def counts_by_fragment(limit):
        options = TableOptions("travatar", "source", max_translations=limit)
        rules, counts = list(build_table(run, options)), defaultdict(list)
        for rule, before in zip(rules, [None, *rules], strict=False):
            assert str(rule.tree) not in counts or rule.tree == before.tree
            counts[str(rule.tree)].append((rule.count, rule.features["string_given_tree"]))
        return counts

    every = counts_by_fragment(0)
    assert max(map(len, every.values())) > 2
    assert counts_by_fragment(2) == {key: sorted(all_)[::-1][:2] for key, all_ in every.items()}


def test_minimal_ghkm_equals_the_reference(shared):
    corpus = shared / "data/parallel/news-zh"
    inputs = [
        list(islice(read_lines(corpus / f"train.{part}.gz"), 500))
        for part in ("tree", "zh", "align")
    ]
    run = extract_grammar(*inputs, settings=Settings.of(method="ghkm", binarize="none"))
    table = build_table(run, TableOptions("jsonl", compose=1))
    with gzip.open(shared / "data/reference/news-zh-500.minimal.jsonl.gz") as lines:
        expected = [(r["tree"], r["string"], r["count"]) for r in map(json.loads, lines)]
    found = [(rule.tree, rule.string, int(rule.count)) for rule in table]
    assert sorted(map(str, found)) == sorted(map(str, expected))
