import math
from collections import Counter

import pytest

from extract.settings import TableOptions
from extract.table.building import build_table
from tests.examples import random_pairs, rule_counts, run_of
from tests.oracles import synchronous as oracle

PAIRS = random_pairs(2, 120, most_words=6)


@pytest.fixture(scope="module")
def run():
    return run_of(PAIRS, sweeps=4, samples=2)


def model_one(pairs):
    """log P(words | given), from triples of given words, words, and links from words to given."""
    together, null = Counter(), Counter({word: 0.1 for _, words, _ in pairs for word in words})
    totals = Counter()
    for given, words, links in pairs:
        together.update((given[j], words[i]) for i, j in links)
        null.update(word for i, word in enumerate(words) if all(i != at for at, _ in links))
        for j, word in enumerate(given):
            totals[word] += max(1, sum(j == at for _, at in links))

    def log_weight(given, words):
        sums = (
            null[word] / null.total() + sum(together[each, word] / totals[each] for each in given)
            for word in words
        )
        return sum(math.log(total / (len(given) + 1)) for total in sums)

    return log_weight


@pytest.mark.parametrize(("scores", "unseen"), [("plain", 0), ("smoothed", 1)])
def test_features_equal_their_definitions(run, scores, unseen):
    table = build_table(run, TableOptions("jsonl", "source", scores=scores))
    counts, totals = rule_counts(table), Counter()
    for (fragment, string), count in counts.items():
        totals.update({fragment: count, string: count, fragment[0]: count})
    forward = model_one([(tree.leaves(), words, links) for tree, words, links in PAIRS])
    backward = model_one(
        [(w, tree.leaves(), [(j, i) for i, j in links]) for tree, w, links in PAIRS]
    )
    assert len(counts) == len(table) > 500
    for rule, ((fragment, string), count) in zip(table, counts.items(), strict=True):
        leaves, words = oracle.words_of(oracle.leaves_of(fragment)), oracle.words_of(string)
        expected = {
            "string_given_tree": math.log(count / (totals[fragment] + unseen)),
            "tree_given_string": math.log(count / (totals[string] + unseen)),
            "lexical_string_given_tree": forward(leaves, words),
            "lexical_tree_given_string": backward(words, leaves),
            "rule_given_root": math.log(count / totals[fragment[0]]),
        } | ({"confidence": math.log(count / (count + 2))} if unseen else {})
        assert rule.features == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("size", [0.25, 1])
def test_size_is_a_share_of_ghkm_and_changes_no_score(run, size):
    def rules(run, **options):
        table = build_table(run, TableOptions("jsonl", "source", **options))
        return {str(rule[:2]): rule for rule in table}

    every, kept = rules(run), rules(run, size=size)
    budget = size * len(rules(run_of(PAIRS, method="ghkm")))
    assert 0.95 * budget < len(kept) <= budget < len(every)
    assert all(every[name] == rule for name, rule in kept.items())
    # A rule's worth is its count over the root of its pieces, of which it has at most 4.
    rarest_kept = min(rule.count for rule in kept.values())
    assert all(every[name].count < 2.1 * rarest_kept for name in every.keys() - kept)
