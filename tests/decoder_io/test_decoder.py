import math
import random
import sys
from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from nltk import Tree

from corpora.arrays import copied, starts, thin_sentences, thin_trees
from corpora.errors import StsgError
from corpora.reading import read_sentences, read_trees
from decoder_io.decoder import features
from decoder_io.decoder._index import sort_by_path
from decoder_io.decoder.grammar import Grammar
from decoder_io.decoder.search import Decoder
from decoder_io.decoder.settings import SearchSettings
from decoder_io.formats.building import table_from_rules
from decoder_io.ngram.classes import with_classes
from decoder_io.ngram.estimate import estimate
from decoder_io.ngram.model import CompiledModel
from decoder_io.weights import starting_weights
from stsg.bracketing.word_classes import word_classes
from stsg.synchronous.rules import KIND_BITS, WORD, Rule
from tests.oracles import decoder as oracle
from tests.oracles.ngram import as_dictionary, sentence_log_prob

UNPRUNED = SearchSettings(pop_limit=10_000)
UNKNOWN_LABELS = {"A": 0.6, "S": 0.3}


def random_tree(rng, words, size):
    if size == 1 and rng.random() < 0.8:
        return [rng.choice("AB"), rng.choice(words)]
    cuts = sorted(rng.sample(range(1, size), min(size - 1, rng.choice([1, 1, 2]))))
    sizes = np.diff([0, *cuts, size]).tolist()
    return [rng.choice("ST"), *(random_tree(rng, words, part) for part in sizes)]


def random_rule(rng, tree, words):
    """A fragment of the tree, with a random string."""

    def cut(node, is_root=False):
        if isinstance(node, str):
            return node
        return [node[0], *map(cut, node[1:])] if is_root or rng.random() < 0.4 else [node[0]]

    while not isinstance(tree[1], str) and rng.random() < 0.75:
        tree = rng.choice(tree[1:])
    fragment = cut(tree, is_root=True)
    variables = sum(not isinstance(leaf, str) for leaf in oracle.leaves(fragment))
    string = [*range(variables), *rng.choices(words, k=rng.choice([not variables, 1, 1, 2]))]
    rng.shuffle(string)
    return Rule(fragment, string, [], 1, {"f": -3 * rng.random(), "g": rng.gauss(0, 1)})


def random_system(rng, tree_side, trees, string_words, rule_count):
    rules = [random_rule(rng, rng.choice(trees), string_words) for _ in range(rule_count)]
    table = replace(table_from_rules(rules, tree_side), unknown_word_labels=UNKNOWN_LABELS)
    text = [rng.choices("abcxy", k=rng.randint(1, 6)) for _ in range(rng.choice([3, 200]))]
    lm = estimate(read_sentences(text), order=rng.randint(1, 5))
    weights = {name: rng.gauss(0, 1) for name in starting_weights(table.features, tree_side)}
    if tree_side == "source":
        weights |= {"loose": -0.7, "mislabelled": -0.4}
    return table, lm, weights


def as_trees(trees):
    def convert(node):
        return node if isinstance(node, str) else Tree(node[0], list(map(convert, node[1:])))

    return read_trees(list(map(convert, trees)))


def assert_equals_brute_force(lists, expected, weights, size):
    found = [tuple(lists.tokens(i)) for i in range(lists.start[1])]
    scores = lists.features @ np.array([weights[name] for name in lists.feature_names])
    assert len(found) == len(set(found)) == min(size, len(expected))
    best_scores = [oracle.score(features, weights) for _, features in expected[:size]]
    assert scores == pytest.approx(best_scores, abs=1e-3)
    # Translations may tie, so the order is checked by each one's own true score.
    by_words = dict(expected)
    true_scores = [oracle.score(by_words[words], weights) for words in found]
    assert true_scores == pytest.approx(best_scores, abs=1e-3)
    for words, row in zip(found, lists.features, strict=True):
        wanted = [by_words[words].get(name, 0) for name in lists.feature_names]
        assert row == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("loose", [False, True])
def test_tree_to_string_equals_brute_force(seed, loose):
    rng = random.Random(seed)
    tree, other = (["TOP", random_tree(rng, "abc", rng.randint(2, 5))] for _ in range(2))
    table, lm, weights = random_system(rng, "source", [tree, tree, other], "axyz", 18)
    decoder = Decoder(table, lm, "source", replace(UNPRUNED, loose=loose))
    weights = {name: weights[name] for name in decoder.feature_names}
    lists = decoder.prepare(as_trees([tree])).n_best(weights, 60)
    expected = oracle.tree_to_string(list(table), tree, as_dictionary(lm), weights, loose)
    assert_equals_brute_force(lists, expected, weights, 60)


@pytest.mark.parametrize("seed", range(60))
def test_string_to_tree_equals_brute_force(seed):
    rng = random.Random(seed)
    trees = [["TOP", random_tree(rng, "abcz", rng.randint(2, 3))] for _ in range(8)]
    table, lm, weights = random_system(rng, "target", trees, "xy", 24)
    words, max_span = rng.choices("xxxyyyaq", k=rng.randint(2, 5)), rng.choice([2, 3, 20, 20])
    decoder = Decoder(table, lm, "target", replace(UNPRUNED, max_span=max_span))
    lists = decoder.prepare(read_sentences([words])).n_best(weights, 60)
    ngrams = as_dictionary(lm)
    expected = oracle.string_to_tree(list(table), UNKNOWN_LABELS, words, ngrams, weights, max_span)
    assert_equals_brute_force(lists, expected, weights, 60)


FEATURE_MODULE = """
from corpora.reading import read_sentences
from decoder_io.decoder.features import LanguageModel
from decoder_io.ngram.estimate import estimate

MODEL = estimate(read_sentences(["x y z a x", "b z z y", "a a c x y z"]), 4)

def feature_for(lm):
    return LanguageModel("other", MODEL.compiled)
"""


@pytest.mark.parametrize("seed", range(10))
def test_one_new_module_adds_a_stateful_feature(seed, tmp_path, monkeypatch):
    (tmp_path / "other.py").write_text(FEATURE_MODULE)
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(tmp_path)])
    rng = random.Random(seed)
    tree = ["TOP", random_tree(rng, "abc", 4)]
    table, lm, weights = random_system(rng, "source", [tree], "axyz", 12)
    weights["other"] = rng.gauss(0, 1)
    lists = Decoder(table, lm, "source", UNPRUNED).prepare(as_trees([tree])).n_best(weights, 30)
    other = as_dictionary(sys.modules.pop(f"{features.__name__}.other").MODEL)
    expected = [
        (words, values | {"other": sentence_log_prob(other, words)})
        for words, values in oracle.tree_to_string(list(table), tree, as_dictionary(lm), weights)
    ]
    expected.sort(key=lambda each: -oracle.score(each[1], weights))
    assert_equals_brute_force(lists, expected, weights, 30)


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_the_class_model_follows_its_definition_and_is_stored(tree_side, tmp_path):
    table, lm, weights, source = crowded_case(tree_side)
    rng = random.Random(0)
    lines = [rng.choices("abxyz", k=rng.randint(1, 9)) for _ in range(60)]
    text = read_sentences(lines)
    with_classes(lm.compiled, text, 3).save(tmp_path / "lm")
    decoder = Decoder(table, CompiledModel.load(tmp_path / "lm"), tree_side)
    lists = decoder.prepare(source).n_best(weights | {"class_lm": 1}, 2)

    class_of = dict(zip(text.words, map(str, word_classes(text, 3)), strict=True))
    classes = [[class_of[word] for word in line] for line in lines]
    ngrams = as_dictionary(estimate(read_sentences(classes), 6))
    of_word, of_class = Counter(chain(*lines)), Counter(chain(*classes))
    known = {word: name for word, name in class_of.items() if word in lm.words}
    for index, value in enumerate(lists.features[:, lists.feature_names.index("class_lm")]):
        words = lists.tokens(index)
        shares = [of_word[word] / of_class[known[word]] for word in words if word in known]
        expected = sentence_log_prob(ngrams, list(map(known.get, words))) + np.log(shares).sum()
        assert value == pytest.approx(expected, abs=1e-3)


def crowded_case(tree_side):
    rng = random.Random(1)
    trees = [["TOP", random_tree(rng, "abc", rng.randint(1, 12))] for _ in range(70)]
    table, lm, weights = random_system(rng, tree_side, trees, "xyz", 400)
    strings = [rng.choices("xyzq", k=rng.randint(0, 12)) for _ in trees]
    return table, lm, weights, as_trees(trees) if tree_side == "source" else read_sentences(strings)


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_result_depends_on_neither_threads_nor_earlier_calls(tree_side):
    table, lm, weights, source = crowded_case(tree_side)
    fresh = Decoder(table, lm, tree_side).prepare(source).n_best(weights, 10)
    used = Decoder(table, lm, tree_side, threads=3).prepare(source)
    used.n_best({name: -weight for name, weight in weights.items()}, 3)
    again = used.n_best(weights, 10)
    assert np.array_equal(fresh.translations.word, again.translations.word)
    assert np.array_equal(fresh.features, again.features)


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_a_frugal_decoder_gives_the_same_result(tree_side, monkeypatch):
    table, lm, weights, source = crowded_case(tree_side)
    expected = Decoder(table, lm, tree_side).prepare(source).n_best(weights, 10)
    monkeypatch.setattr("decoder_io.decoder.search._KEPT_BYTES", 0)
    frugal = Decoder(table, lm, tree_side, frugal=True)
    assert np.array_equal(frugal.prepare(source).n_best(weights, 10).features, expected.features)


def assert_same_lists(first, second):
    assert np.array_equal(first.translations.word, second.translations.word)
    assert np.array_equal(first.features, second.features)


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_the_rules_usable_for_an_input_translate_it_as_all_do(tree_side):
    table, lm, weights, source = crowded_case(tree_side)
    thin = thin_trees if tree_side == "source" else thin_sentences
    whole, sizes = Grammar.from_table(table, tree_side), set()
    for index in range(20):
        one = thin(copied(source), np.arange(len(source)) == index)
        usable = whole.usable_for(one)
        sizes.add(len(usable.label))
        decoders = (Decoder(grammar, lm, tree_side) for grammar in (whole, usable))
        assert_same_lists(*(each.prepare(one).n_best(weights, 10) for each in decoders))
    assert min(sizes) < len(table) * 0.8


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_a_grammar_joined_from_parts_is_stored_as_the_whole_is(tree_side, tmp_path):
    table = crowded_case(tree_side)[0]
    parts = (table.select(rows) for rows in np.split(np.arange(len(table)), [0, 90, 90, 300]))
    Grammar.joined(Grammar.from_table(each, tree_side) for each in parts).save(tmp_path / "parts")
    Grammar.from_table(table, tree_side).save(tmp_path / "whole", threads=2)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("flat", [False, True])
def test_many_rules_are_indexed_in_the_order_of_their_paths(flat):
    rng = random.Random(2)
    words = [[rng.randrange(3) for _ in range(rng.randint(1, 9))] for _ in range(9000)]
    start = starts(np.array(list(map(len, words))))
    source = np.array([*chain(*words)], np.int32) << KIND_BITS | WORD
    order = np.arange(len(words), dtype=np.int32)
    sort_by_path(start, source, order, flat)
    assert order.tolist() == sorted(range(len(words)), key=words.__getitem__)


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_a_stored_grammar_and_language_model_translate_the_same(tree_side, tmp_path):
    table, lm, weights, source = crowded_case(tree_side)
    expected = Decoder(table, lm, tree_side).prepare(source).n_best(weights, 10)
    Grammar.from_table(table, tree_side).save(tmp_path / "grammar")
    lm.compiled.save(tmp_path / "lm")
    grammar, compiled = Grammar.load(tmp_path / "grammar"), CompiledModel.load(tmp_path / "lm")
    found = Decoder(grammar, compiled, tree_side).prepare(source).n_best(weights, 10)
    assert found.best() == expected.best()
    assert np.array_equal(found.features, expected.features)


@pytest.mark.parametrize("tree_side", ["source", "target"])
@pytest.mark.parametrize("pop_limit", [1, 20])
def test_pruned_search_translates_everything_and_scores_it_truly(tree_side, pop_limit):
    table, lm, weights, source = crowded_case(tree_side)
    decoder = Decoder(table, lm, tree_side, SearchSettings(pop_limit=pop_limit))
    lists = decoder.prepare(source).n_best(weights, 5)
    assert len(lists) == len(source)
    assert (np.diff(lists.start) > 0).all()
    reported = lists.features[:, lists.feature_names.index("lm")]
    assert reported == pytest.approx(lm.log_probs(lists.translations), abs=1e-3)


def rule(tree, string):
    return Rule(tree, string, [], 1, {"f": -1.0})


RULES = [
    rule(["TOP", ["S", ["N"], ["V"]]], [1, "吗", 0]),
    rule(["N", "dogs"], ["狗"]),
    rule(["V", "bark"], ["叫"]),
]
WEIGHTS = {"f": 0.1, "glue": -1, "unknown": -1}


def small_decoder(tree_side, rules=RULES):
    lm = estimate(read_sentences(["狗 叫", "dogs bark"]))
    return Decoder(table_from_rules(rules, tree_side), lm, tree_side)


def test_trees_that_no_rule_covers_lose_no_word():
    inputs_and_outputs = [
        ("(S (N dogs) (V bark))", "叫 吗 狗"),
        ("(S (N cats) (V bark))", "叫 吗 cats"),
        ("(S (N bark) (V dogs))", "狗 吗 叫"),
        ("(NEW (N dogs) (X <s>) (X |||) (V bark))", "狗 <s> ||| 叫"),
        ("", ""),
        ("(())", ""),
    ]
    inputs, outputs = zip(*inputs_and_outputs, strict=True)
    lists = small_decoder("source").prepare(read_trees(inputs)).n_best(WEIGHTS, 1)
    assert lists.best() == list(outputs)


@pytest.mark.parametrize(
    ("tree", "expected", "features"),
    [
        ("(NP (JJ hot) (NNS dogs))", "热狗", (1, 0, 0)),
        ("(VP (V eat) (N dogs))", "狗 吃", (1, 1, 0)),
        ("(NP (N hot) (NP (N dogs) (V bark)))", "热狗 叫", (1, 0, 2)),
    ],
)
def test_loose_matching_overlooks_labels_and_brackets(tree, expected, features):
    more = [
        rule(["S", ["A", "hot"], ["B", ["N", "dogs"]]], ["热狗"]),
        rule(["VP", ["V", "eat"], ["NP"]], [0, "吃"]),
    ]
    weights = WEIGHTS | {"unknown": -9, "loose": -2, "mislabelled": -1}
    decoder = small_decoder("source", RULES + more)
    lists = decoder.prepare(read_trees([tree])).n_best(weights, 1)
    found = dict(zip(lists.feature_names, lists.features[0], strict=True))
    assert lists.best() == [expected]
    assert (found["loose"], found["mislabelled"], found["glue"]) == features


def test_strings_that_no_rule_covers_lose_no_word():
    source = read_sentences(["叫 吗 狗", "", "吗 猫 狗"])
    lists = small_decoder("target").prepare(source).n_best(WEIGHTS, 1)
    assert lists.best() == ["dogs bark", "", "吗 猫 dogs"]


@pytest.mark.parametrize(
    ("tree_side", "read", "line"),
    [("source", read_trees, "(S (N a) (V b))"), ("target", read_sentences, "a b")],
)
def test_empty_table_and_empty_input(tree_side, read, line):
    decoder = small_decoder(tree_side, rules=[])
    assert decoder.prepare(read([line])).n_best({}, 5).best() == ["a b"]
    assert decoder.prepare(read([])).n_best({}, 5).best() == []


def test_longest_inputs_are_translated_and_longer_ones_refused():
    tree = read_trees(["(S " + "(N dogs) " * 10_000 + ")"])
    assert small_decoder("source").prepare(tree).n_best(WEIGHTS, 2).best() == [
        " ".join("狗" * 10_000)
    ]
    decoder = small_decoder("target")
    lists = decoder.prepare(read_sentences([["狗"] * 10_000])).n_best(WEIGHTS, 2)
    assert lists.tokens(0) == ["dogs"] * 10_000
    with pytest.raises(StsgError, match="input 2 is over the limit of 10,000 words"):
        decoder.prepare(read_sentences([["狗"], ["狗"] * 10_001]))


@pytest.mark.parametrize("tree_side", ["source", "target"])
def test_the_greatest_list_and_pop_limit_are_reached_and_greater_ones_refused(tree_side):
    digits = "0123456789"
    rules = [
        rule(["N", "a"], [digit]) if tree_side == "source" else rule(["N", digit], ["a"])
        for digit in digits
    ]
    lm = estimate(read_sentences([digits.replace("", " ")]), 2)
    decoder = Decoder(table_from_rules(rules, tree_side), lm, tree_side, UNPRUNED)
    is_tree = tree_side == "source"
    source = read_trees(["(S" + " (N a)" * 5 + ")"]) if is_tree else read_sentences(["a " * 5])
    lists = decoder.prepare(source).n_best({"lm": 1}, 10_000)
    assert len({tuple(lists.tokens(i)) for i in range(lists.start[1])}) == 10_000
    with pytest.raises(StsgError, match="--n-best"):
        decoder.prepare(source).n_best({}, 10_001)
    with pytest.raises(StsgError, match="--pop-limit"):
        SearchSettings(pop_limit=10_001)


def test_brackets_match_under_any_spelling_and_leave_a_tree_as_brackets():
    rules = [rule(["N", "-LRB-"], ["-lrb-"]), rule(["N", "-RRB-"], [")"])]
    lm = estimate(read_sentences(["( )"]))
    decoder = Decoder(table_from_rules(rules, "target"), lm, "target")
    lists = decoder.prepare(read_sentences(["( -RRB-"])).n_best({}, 1)
    values = dict(zip(lists.feature_names, lists.features[0], strict=True))
    assert lists.best() == ["( )"]
    assert (values["rules"], values["lm_unknown"]) == (2, 0)


def test_derivations_name_each_rule_and_its_span():
    prepared = small_decoder("source").prepare(read_trees(["", "(S (N (N dogs)) (V purr))"]))
    _, derivations = prepared.derive(WEIGHTS | {"loose": -2}, 1)
    top = {"label": "TOP", "source": RULES[0].tree, "target": [1, "吗", 0]}
    assert list(derivations) == [
        [],
        [
            {"depth": 0, "span": [0, 2], **top},
            {"depth": 1, "span": [0, 1], "glue": 1},
            {"depth": 2, "span": [0, 1], "label": "N", "source": ["N", "dogs"], "target": ["狗"]},
            {"depth": 1, "span": [1, 2], "copied": "purr"},
        ],
    ]
    _, derivations = (
        small_decoder("target").prepare(read_sentences(["叫 吗 狗 猫"])).derive(WEIGHTS, 1)
    )
    assert next(derivations) == [
        {
            "depth": 0,
            "span": [0, 3],
            "label": "TOP",
            "source": [["V"], "吗", ["N"]],
            "target": [1, 0],
        },
        {"depth": 1, "span": [0, 1], "label": "V", "source": ["叫"], "target": ["bark"]},
        {"depth": 1, "span": [2, 3], "label": "N", "source": ["狗"], "target": ["dogs"]},
        {"depth": 0, "span": [3, 4], "copied": "猫"},
    ]


@pytest.mark.parametrize(
    ("weights", "message"), [({"lmm": 1}, "no feature 'lmm'"), ({"lm": math.nan}, "weight of 'lm'")]
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(StsgError, match=message):
        small_decoder("target").prepare(read_sentences(["狗"])).n_best(weights, 1)
