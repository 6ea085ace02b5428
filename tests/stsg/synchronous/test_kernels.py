"""The small kernels, against their twins."""

import random

import numpy as np
import pytest

from stsg.synchronous import PLACE, Pairs, RuleSpeller, WordPairs, number_productions, unpack_rules
from stsg.synchronous.derivations import ghkm
from stsg.synchronous.link_counts import count_links
from stsg.synchronous.rules import RuleShape
from tests.examples import bitext_of, random_pairs
from tests.oracles import synchronous as oracle

PAIRS = random_pairs(7, 60)


@pytest.fixture(scope="module")
def pairs():
    return Pairs(bitext_of(PAIRS))


@pytest.mark.parametrize("size", [0, 1, 7, 3000])
def test_word_pairs_are_a_dictionary(size):
    chooser = random.Random(size)
    every = [(given, word) for given in range(80) for word in range(80)]
    values = {pair: chooser.random() for pair in chooser.sample(every, size)}
    given, word = np.array(list(values), np.int32).reshape(-1, 2).T
    table = WordPairs(given, word, np.array(list(values.values())))
    assert [table[pair] for pair in every] == [values.get(pair, 0) for pair in every]


def test_link_counts_equal_their_twin(pairs):
    counts, (together, occurrences) = count_links(pairs), oracle.link_counts(PAIRS)
    tree_words, string_words = pairs.bitext.trees.words, pairs.bitext.strings.words
    rows = zip(counts.tree.linked, counts.string.linked, counts.together, strict=True)
    assert {(tree_words[e], string_words[f]): count for e, f, count in rows} == together
    for end, (name, words) in enumerate([("tree", tree_words), ("string", string_words)]):
        side = getattr(counts, name)
        for k, word in enumerate(words):
            assert side.links[k] == sum(n for pair, n in together.items() if pair[end] == word)
            assert side.unlinked[k] == occurrences[name, word, False]
            assert side.occurrences[k] - side.unlinked[k] == occurrences[name, word, True]


def test_productions_are_numbered_in_order_of_first_use(pairs):
    used = oracle.productions(PAIRS, None)
    distinct = list(dict.fromkeys(used))
    labels = np.arange(len(pairs.bitext.trees.labels), dtype=np.int32)
    production, _, _, uses = number_productions(pairs, labels)
    assert production.tolist() == list(map(distinct.index, used))
    assert uses.tolist() == list(map(used.count, distinct))


def test_a_spelled_rule_has_the_links_among_its_words(pairs):
    derivations, places, expected = ghkm(pairs.bitext), [], []
    states = oracle.states_of(PAIRS, derivations)
    for index, (pair, state) in enumerate(zip(PAIRS, states, strict=True)):
        for root in state:
            places.append((0, index, oracle.nodes(pair[0]).index(root), 0))
            expected.append(oracle.rule_links(*pair, state, root))
    speller = RuleSpeller(pairs, [derivations], RuleShape())
    packed, _ = speller.rules_at(np.array(places, PLACE))
    *_, start, links = unpack_rules(packed, np.arange(len(places)))
    found = [[divmod(link, 1 << 16) for link in row] for row in np.split(links, start[1:-1])]
    assert found == expected
