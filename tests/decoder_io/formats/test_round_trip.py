"""Every format gives back the rules that were written, whatever their tokens."""

import json
import math
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from decoder_io.formats import FORMAT_NAMES, get_format, read_table
from decoder_io.formats.building import table_from_rules
from decoder_io.formats.escaping import Spelling
from decoder_io.formats.line import Line
from stsg.synchronous.rules import USUAL_FEATURES, Rule
from tests.decoder_io.hostile import HOSTILE_TOKENS
from tests.oracles import lines as naive
from tests.oracles.matching import frontier

FORMATS = [
    (name, direction.tree_side)
    for name in FORMAT_NAMES
    for direction in import_module(f"decoder_io.formats.{name}").FORMATS
]
FEATURES = (*USUAL_FEATURES, "extra")

# A byte-order mark that opens a file belongs to the file, not to a word.
characters = st.characters(codec="utf-8", exclude_characters="\ufeff")
tokens = st.one_of(
    st.sampled_from(HOSTILE_TOKENS),
    st.text(characters, min_size=1, max_size=4),
    st.lists(st.sampled_from(HOSTILE_TOKENS), min_size=2, max_size=3).map("".join),
)


@st.composite
def rules(draw):
    random = draw(st.randoms(use_true_random=True))
    vocabulary = draw(st.lists(tokens, min_size=1, max_size=6))

    def node(depth):
        label = random.choice(vocabulary)
        if depth == 2 or random.random() < 0.3:
            return (
                [label] if depth and random.random() < 0.5 else [label, random.choice(vocabulary)]
            )
        return [label, *(node(depth + 1) for _ in range(random.randint(1, 3)))]

    tree = node(0)
    leaves = frontier(tree)
    string = list(range(sum(isinstance(leaf, list) for leaf in leaves)))
    string += random.choices(vocabulary, k=random.randint(not string, 3))
    random.shuffle(string)
    links = [
        (i, j)
        for i, leaf in enumerate(leaves)
        for j, symbol in enumerate(string)
        if isinstance(leaf, str) and isinstance(symbol, str) and random.random() < 0.5
    ]
    features = {name: -random.expovariate(0.2) for name in FEATURES}
    return Rule(tree, string, links, random.choice([1, 0.25, 31]), features)


def sides_and_links(rule):
    return json.dumps([rule.tree, rule.string, sorted(rule.links)])


@pytest.mark.parametrize(("name", "tree_side"), FORMATS)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(written=st.lists(rules(), max_size=5, unique_by=lambda rule: str(frontier(rule.tree))))
def test_rules_come_back(name, tree_side, written, tmp_path):
    form = get_format(name, tree_side)
    if form.shape.flat:
        written = [rule._replace(tree=[rule.tree[0], *frontier(rule.tree)]) for rule in written]
    path = tmp_path / form.table_file
    form.write(table_from_rules(written, tree_side), path)
    read = sorted(read_table(path, name, tree_side, FEATURES), key=sides_and_links)
    written = sorted(written, key=sides_and_links)

    assert list(map(sides_and_links, read)) == list(map(sides_and_links, written))
    for got, expected in zip(read, written, strict=True):
        names = FEATURES if form.takes_extra_features else USUAL_FEATURES
        features = {feature: expected.features[feature] for feature in names}
        assert got.features == pytest.approx(features, rel=1e-5, abs=1e-5)
        assert got.count == (1 if name in ("cdec", "joshua", "niutrans") else expected.count)


@given(
    written=st.lists(rules(), max_size=3),
    flat=st.booleans(),
    by_string=st.booleans(),
    links=st.fixed_dictionaries(
        dict.fromkeys(["string_first", "link_variables", "count_variables"], st.booleans())
    ),
)
def test_the_kernel_spells_what_its_twin_does(written, flat, by_string, links):
    table = table_from_rules(written)
    line = Line(table, Spelling(str, str, str, str), number_by_string=by_string, first_number=1)
    line.root("%s").field().tree("%d:%s", None if flat else ("(%s", ")")).field()
    line.string("%d:%s").field().links(**links)
    expected = (naive.spell(rule, flat, by_string, **links) + "\n" for rule in table)
    assert b"".join(line.blocks()).decode() == "".join(expected)


def test_numbers_keep_six_digits_and_whole_ones_all():
    random = np.random.default_rng(0)
    values = random.choice([-1, 1], 3000) * 10 ** random.uniform(-37, 37, 3000)
    edges = [0, -0.0, 1, 16777216, 0.9999999, 99999.99, 0.0001, 0.00009999999, 1e-5, 1e15, 100.5]
    values = np.array([*edges, *values], np.float32)
    table = table_from_rules([Rule(["A", "a"], ["b"], [], 1, {})])
    table = replace(table.select(np.zeros(len(values), np.intp)), features={"x": values})
    lines = b"".join(get_format("jsonl", "source").line(table).blocks()).splitlines()
    for line, value in zip(lines, values.tolist(), strict=True):
        exact = value == math.floor(value) and abs(value) < 1e14
        assert json.loads(line)["x"] == (value if exact else pytest.approx(value, 6e-6, 0))
