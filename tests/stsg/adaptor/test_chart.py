import math
import random
from dataclasses import replace

import numpy as np
import pytest

from stsg.adaptor._chart import Chart
from stsg.adaptor._dense import DenseFill
from stsg.adaptor._yields import Yields
from stsg.adaptor.compiled import compile_grammar
from stsg.adaptor.grammar import Adaptor, Grammar, Rule, Token
from stsg.adaptor.task import parse_grammar
from tests.oracles.adaptor import inside

VOCABULARY = ["a", "b"]


def random_grammar(rng):
    """With left, right and centre recursion, unary cycles, and terminals within long rules."""
    symbols = ["S", "A", "B", "C"]
    children = [*symbols, *map(Token, VOCABULARY)]
    rules = [
        Rule(parent, tuple(rng.choices(children, k=rng.choice([1, 1, 2, 2, 3]))), rng.random() / 7)
        for parent in symbols
        for _ in range(rng.randint(1, 4))
    ]
    rules += [Rule(rng.choice(symbols), (Token(word),), rng.random()) for word in VOCABULARY * 2]
    adaptors = dict.fromkeys(rng.sample(symbols, rng.randint(0, 2)), Adaptor())
    return Grammar("S", tuple(rules), adaptors).grounded(VOCABULARY)


@pytest.mark.parametrize("opens_tables", [True, False])
def test_every_domain_matches_the_naive_inside_weight(opens_tables):
    derived = 0
    for seed in range(120):
        rng = random.Random(seed)
        grammar = random_grammar(rng)
        compiled = compile_grammar(grammar, VOCABULARY, opens_tables=opens_tables)
        chart, yields, cached = Chart(compiled), Yields(), {}
        for adaptor, name in enumerate(compiled.adaptors):
            width = compiled.symbols[compiled.adaptor_symbol[adaptor], 0]
            for _ in range(5):
                tokens = rng.choices([0, 1], k=rng.randint(1, min(width, 3)))
                weight = cached[name, tuple(VOCABULARY[x] for x in tokens)] = rng.random()
                yields.add(adaptor, np.array(tokens, np.int32), weight)
        for length in (6, 1, 3):
            tokens = rng.choices([0, 1], k=length)
            words = [VOCABULARY[x] for x in tokens]
            total = inside(grammar, words, cached, opens_tables=opens_tables)
            best = inside(grammar, words, cached, opens_tables=opens_tables, combine=max)
            derived += total > 0
            for scale in (1, 3, 1e-60, 1e-250):  # the third is mended; the last needs logarithms
                found = math.exp(chart.log_total(tokens, yields, scale=scale))
                assert found == pytest.approx(total, rel=1e-9, abs=0), seed
            found = math.exp(chart.log_total(tokens, yields, best=True))
            assert found == pytest.approx(best, rel=1e-9, abs=0), seed
    assert derived > 100


@pytest.mark.parametrize(
    "words",
    [
        "Word Words",
        "Word Vowel Words",  # symbols that feed each other, and only at the string's end
        "Word Words Sound",  # and anywhere
        "Word S",
        "Word Word",  # a symbol that is wanted only at the string's start
    ],
)
def test_the_dense_pass_matches_the_chart_across_its_blocks(words):
    text = f"""S -> Words [1]
        Words -> {words} [0.6] | Word [0.4]
        Word -> Run Vowel Run [0.5] | Vowel [0.2] | Run [0.3]
        Run -> Sound Run [0.5] | Sound [0.5]
        Sound -> 'a' [0.3] | 'b' [0.7]
        Vowel -> 'a' [1]"""
    grammar = replace(parse_grammar(text), adaptors={"Word": Adaptor()}).grounded(VOCABULARY)
    compiled, yields, rng = compile_grammar(grammar, VOCABULARY), Yields(), random.Random(1)
    for _ in range(30):
        yields.add(0, np.array(rng.choices([0, 1], k=rng.randint(1, 9)), np.int32), rng.random())
    chart, dense = Chart(compiled), DenseFill(Chart(compiled))
    for length in rng.sample(range(1, 43), 42):
        tokens = rng.choices([0, 1], k=length)
        expected = pytest.approx(chart.log_total(tokens, yields), abs=1e-12)
        assert dense.log_total(tokens, yields) == (expected, length <= 40)


@pytest.mark.parametrize("words", ["Word Words", "Words Word"])
def test_a_long_string_does_not_underflow(words):
    text = f"Words -> {words} [0.5] | Word [0.5]\nWord -> 'a' [0.001] | 'a' Word [0.001]"
    chart = Chart(compile_grammar(parse_grammar(text).grounded(["a"]), ["a"]))
    # Each gap is a boundary, which costs a half, or is not.
    expected = 400 * math.log(0.001) + math.log(0.5) + 399 * math.log(1.5)
    for scale in (1, 700, 1e6):
        assert chart.log_total([0] * 400, Yields(), scale=scale) == pytest.approx(expected)
