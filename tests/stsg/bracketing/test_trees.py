import random

import numpy as np
import pytest

from corpora import to_nltk, to_penn
from corpora.arrays import links_from_pairs
from stsg.bracketing import trees as module
from stsg.bracketing.cohesion import _jumps
from stsg.bracketing.trees import bracket, bracketed_views
from tests.oracles import bracketing as naive
from tests.stsg.bracketing.examples import text_of


@pytest.fixture(scope="module")
def corpus():
    """Each word is its position. Some sentences are empty, and some pairs have no links."""
    rng, sentences, links = random.Random(1), [], []
    for _ in range(400):
        length = rng.randrange(11)
        sentences.append(range(length))
        targets = rng.choices(range(length), k=rng.randrange(length + 2)) if length else []
        links.append({(rng.randrange(length + 3), target) for target in targets})
    return text_of(sentences, 10), links


def nested(node):
    return tuple(map(nested, node)) if len(node) == 2 else int(node[0])


def test_trees_equal_their_naive_twins(corpus):
    target, links = corpus
    by_gap = np.random.default_rng(1).integers(4, size=len(target.word)).astype(np.float32)
    trees = bracket(target, links_from_pairs(links), by_gap)
    for pair, own in enumerate(np.split(by_gap, target.start[1:-1])):
        tree = to_nltk(trees, pair)
        if len(own):
            assert [node.label() for node in tree.subtrees()] == ["TOP"] + ["X"] * (
                2 * len(own) - 1
            )
            assert nested(tree[0]) == naive.bracketing(links[pair], own, 0, len(own))
        else:
            assert tree is None


def test_jumps_equal_their_naive_twins(corpus):
    target, links = corpus
    expected = {
        target.start[pair] + gap: jump
        for pair, length in enumerate(np.diff(target.start))
        for gap, jump in naive.jumps(links[pair], length).items()
    }
    found = dict(zip(*_jumps(target, links_from_pairs(links)), strict=True))
    assert found == pytest.approx(expected, abs=1e-5)


def test_words_that_move_together_elsewhere_are_a_phrase_where_nothing_moves():
    in_order, swapped = [(0, 0), (1, 1), (2, 2), (3, 3)], [(2, 0), (3, 1), (0, 2), (1, 3)]
    links = links_from_pairs([in_order, *[swapped] * 3])
    views = bracketed_views(text_of([range(4)] * 4, 4), [links])
    assert [nested(to_nltk(trees, 0)[0]) for trees, _ in views] == [
        ((0, 1), (2, 3)),
        (((0, 1), 2), 3),
        (0, (1, (2, 3))),
    ]


@pytest.mark.parametrize(
    ("sets", "words", "used"),
    [(1, 1, [0]), (1, 4, [0, 0]), (2, 1, [0, 1]), (2, 99, [0, 1, 0]), (4, 99, [0, 1, 2, 3])],
)
def test_every_set_of_links_is_used_and_further_views_are_bounded(monkeypatch, sets, words, used):
    monkeypatch.setattr(module, "_WORDS_IN_ALL_VIEWS", words)
    link_sets = [links_from_pairs([[(number, 0)]]) for number in range(sets)]
    views = bracketed_views(text_of([[0, 1]], 2), link_sets)
    assert [links.string[0] for _, links in views] == used


def test_a_corpus_without_links_is_bracketed():
    (trees, _), *_ = bracketed_views(text_of([[0], []], 1), [links_from_pairs([[], []])])
    assert to_penn(trees, 0) == "(TOP (X 0))"
