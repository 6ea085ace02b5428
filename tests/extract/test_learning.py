from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from scipy.sparse import csr_array

from corpora import StsgError
from corpora.arrays import joined
from corpora.direction import STRING_TO_TREE, Direction
from decoder_io.decoder.search import Decoder
from decoder_io.decoder.settings import SearchSettings
from decoder_io.filtering import matching_rules, sieve_for
from decoder_io.ngram.estimate import estimate
from decoder_io.weights import starting_weights
from extract.settings import Settings, TableOptions
from extract.table import learning
from extract.table.building import build_table, for_format
from stsg.runs.progress import silent
from stsg.synchronous.subsets import spelled_subset
from tests.examples import pair, random_pairs, run_of

PAIRS = random_pairs(5, 80, most_words=6)
SOURCE = TableOptions("travatar", "source")
UNLEARNED = TableOptions("travatar", "source", learn=False)


@pytest.fixture(scope="module")
def run():
    return run_of(PAIRS, sweeps=3, samples=2)


def test_the_uses_of_rules_add_up_to_each_translations_features(run):
    table = build_table(run, UNLEARNED)
    unseen = run_of(random_pairs(6, 30), method="ghkm").bitext.trees
    prepared = Decoder(table, estimate(run.bitext.strings, 2), "source").prepare(unseen)
    lists, uses = prepared.rule_uses(starting_weights(table.features, "source"), 10)
    assert isinstance(uses, csr_array)
    assert lists.features[:, lists.feature_names.index("glue")].any()
    for name, values in (table.features | {"rules": np.ones(len(table))}).items():
        totals = lists.features[:, lists.feature_names.index(name)]
        assert uses @ values == pytest.approx(totals, abs=1e-3)


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_the_sieve_spares_the_rules_that_the_decoder_would_use(run, tree_side):
    table = build_table(run, TableOptions("travatar", tree_side, learn=False))
    direction = Direction.of(tree_side)
    lm, search = estimate(learning._target(run.bitext, direction), 2), SearchSettings(loose=False)
    weights = starting_weights(table.features, tree_side)
    for first in range(0, 30, 3):
        source = learning._source(spelled_subset(run.bitext, slice(first, first + 3))[0], direction)
        spared = sieve_for(source)(table)
        assert set(matching_rules(table, source)) <= set(spared)
        assert len(spared) < len(table)
        whole, sieved = (
            Decoder(each, lm, tree_side, search).prepare(source).n_best(weights, 10)
            for each in (table, table.select(spared))
        )
        assert np.array_equal(whole.features, sieved.features)


@pytest.mark.parametrize(
    ("most_pairs", "views", "sizes"),
    [
        (80, 1, [(60, 20)] * 4),
        (80, 3, [(60, 20)] * 4),
        (40, 1, [(30, 10)] * 4),
        (8, 2, [(6, 2)] * 4 + [(8, 8)] * 2),
    ],
)
def test_a_pair_is_translated_once_and_by_others_in_bounded_steps(
    run, monkeypatch, most_pairs, views, sizes
):
    known, translated, translate = [], [], learning._translate
    samples = [np.concatenate([each] * views) for each in run.samples]
    pooled = replace(run, bitext=joined([run.bitext] * views), samples=samples)

    def blocks_of(part, wanted, work):
        known.append(part.bitext.position.tolist())
        return [work(build_table(part, TableOptions(learn=False)))]

    def watched(decoder, direction, bitext, size):
        translated.append(bitext.position.tolist())
        return translate(decoder, direction, bitext, size)

    monkeypatch.setattr(learning, "_MOST_PAIRS", most_pairs)
    monkeypatch.setattr(learning, "_translate", watched)
    learning.learn_traits(pooled, blocks_of, 1, silent, STRING_TO_TREE)
    steps = list(zip(known, translated, strict=True))
    assert [(len(rest), len(held_out)) for rest, held_out in steps] == sizes
    assert all(len({*rest, *held_out}) == len(rest + held_out) for rest, held_out in steps)
    assert set(Counter(chain(*translated)).values()) == {1}


def test_a_translation_that_suits_more_references_is_marked_up():
    tree = "(TOP (S (A a) (B b{0}) (C c)))"
    pairs = [
        pair(tree.format(n % 7), f"{first} y{n % 7} z {last}", "0-0 1-1 2-2 3-2")
        for n in range(40)
        for first, last in [("good", "z"), (f"bad{n % 2}", "good")]
    ]
    table = build_table(
        run_of(pairs, method="ghkm"), TableOptions("jsonl", "source", compose=1, learn=True)
    )
    learned = {rule.string[0]: rule.features["learned"] for rule in table if rule.tree[0] == "A"}
    assert learned["good"] > max(learned["bad0"], learned["bad1"]) + 0.1


def test_so_it_is_in_string_to_tree_where_references_have_brackets():
    tree = "(TOP (A {}) (B y{}) (C z) (D {}))"
    pairs = [
        pair(tree.format(first, n % 7, last), f"a b{n % 7} c", "0-0 1-1 2-2 2-3")
        for n in range(40)
        for first, last in [("-LRB-", "z"), (f"bad{n % 2}", "-LRB-")]
    ]
    table = build_table(run_of(pairs, method="ghkm"), TableOptions("jsonl", compose=1, learn=True))
    learned = {rule.tree[1]: rule.features["learned"] for rule in table if rule.tree[0] == "A"}
    assert learned["-LRB-"] > max(learned["bad0"], learned["bad1"]) + 0.1


def test_it_adds_one_feature_which_no_option_changes(run):
    def rules(**options):
        table = build_table(run, TableOptions("travatar", "source", **options))
        return {str(rule[:2]): rule.features for rule in table}

    learned, pruned, without = rules(), rules(size=0.3), rules(learn=False)
    assert pruned == {rule: learned[rule] for rule in pruned}
    assert len({features.pop("learned") for features in learned.values()}) > 100
    assert learned == without


@pytest.mark.parametrize("tree_side", ["source", "target"])
@pytest.mark.parametrize("ghkm_weight", [0, 0.9])
def test_ghkm_weight_does_not_change_it(run, tree_side, ghkm_weight):
    def values(**options):
        table = build_table(run, TableOptions("moses", tree_side, learn=True, **options))
        return {str(rule[:2]): rule.features["learned"] for rule in table}

    usual, changed = values(max_translations=0), values(ghkm_weight=ghkm_weight)
    assert len(set(changed.values())) > 100
    assert changed == {rule: usual[rule] for rule in changed}


@pytest.mark.parametrize("count", [1, 3, 4, 5])
def test_a_few_pairs_are_enough(count):
    values = build_table(run_of(PAIRS[:count], sweeps=1), SOURCE).features["learned"]
    assert len(values)
    assert np.isfinite(values).all()


@pytest.mark.parametrize(
    "pairs",
    [
        [pair(f"(TOP (L{n} (T{n} w{n})))", f"x{n}") for n in range(8)],
        [pair("(TOP (A <s>) (B <unk>))", "<s> </s> <unk> |||", "0-0 2-1")] * 8,
    ],
    ids=["no rule applies twice", "words like the language model's marks"],
)
def test_odd_corpora_are_learned_from(pairs):
    run = run_of(pairs, sweeps=1)
    table = build_table(run, SOURCE)
    assert np.isfinite(table.features["learned"]).all()
    assert len(table) == len(build_table(run, UNLEARNED))


@pytest.mark.parametrize(
    ("options", "settings", "learns"),
    [
        (SOURCE, Settings(), True),
        (SOURCE, Settings(method="ghkm"), False),
        (SOURCE, Settings.of("paper"), False),
        (TableOptions("niutrans", "source"), Settings(), False),
        (TableOptions("jsonl", "source"), Settings(), False),
        (TableOptions("moses", "target"), Settings(), True),
    ],
)
def test_only_the_default_method_learns_unasked(options, settings, learns):
    assert for_format(options, settings, "given").learn is learns


def test_a_format_without_room_for_it_is_refused():
    with pytest.raises(StsgError, match="niutrans table has no room"):
        for_format(TableOptions("niutrans", learn=True), Settings(), "given")


@pytest.mark.parametrize("origin", ["parser", "links"])
def test_raw_text_learns_for_string_to_tree_too(origin):
    assert for_format(TableOptions(), Settings(), origin).learn
