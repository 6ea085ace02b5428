import numpy as np
import pytest

from benchmarks.alignment import alignment_error_rate
from corpora.arrays import tree_yields
from corpora.convert import to_link_pairs
from corpora.demo import write_demo_corpus
from corpora.errors import StsgError
from corpora.reading import read_sentences, read_trees
from corpora.text import read_lines
from extract.alignment import align, link_sets


def lines_of(links):
    pairs = (to_link_pairs(links, pair) for pair in range(len(links)))
    return [" ".join(f"{i}-{j}" for i, j in pair) for pair in pairs]


def test_the_error_rate_forgives_possible_links():
    assert alignment_error_rate(["0-0 1-1 2-2"], ["0-0 1-1-P 3-3"]) == pytest.approx(1 - 3 / 5)


@pytest.mark.parametrize(("most", "sets"), [(3, 2), (2, 1)])
def test_a_large_corpus_gets_one_set(most, sets, monkeypatch):
    monkeypatch.setattr("extract.alignment.MOST_WORDS_POOLED", most)
    assert len(link_sets(read_trees(["(S (A a) (B b) (C c))"]), read_sentences(["a"]))) == sets


def test_failed_parses_and_empty_sentences_get_no_links():
    trees = read_trees(["(S (A a) (B b))", "(())", "(S (A a) (B b))", "(S (A a) (B b))"] * 5)
    strings = read_sentences(["a b", "a b", "", "a b"] * 5)
    for side in (trees, tree_yields(trees)):
        links = align(side, strings, seed=1, threads=1)
        assert np.diff(links.start).tolist() == [2, 0, 0, 2] * 5
        assert to_link_pairs(links, 3) == [(0, 0), (1, 1)]
    assert align(read_trees(["(())"]), read_sentences(["a"])).start.tolist() == [0, 0]


def test_checkpoints_serve_their_own_corpus_only(tmp_path):
    sides, steps = (read_sentences(["a b"]), read_sentences(["a b c"])), []
    align(*sides, checkpoints=tmp_path)
    align(*sides, checkpoints=tmp_path, progress=lambda *step: steps.append(step))
    assert steps == [("Aligning words", 8, 8)]
    with pytest.raises(StsgError, match="another corpus"):
        align(*reversed(sides), checkpoints=tmp_path)


def test_two_sets_of_links_are_sound_and_differ(tmp_path):
    files = write_demo_corpus(tmp_path, train=200, held_out=0)
    sides = read_trees(files.trees), read_sentences(files.strings)
    best, second = map(lines_of, link_sets(*sides, checkpoints=tmp_path / "aligner"))
    assert second != best == lines_of(align(*sides))
    for found in (best, second):
        assert alignment_error_rate(found, read_lines(files.links)) < 0.3
