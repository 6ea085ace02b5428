import random
from collections import Counter

import numpy as np
import pytest

from corpora.errors import InputError
from stsg.adaptor import score
from stsg.adaptor.corpus import read_corpus
from stsg.adaptor.segments import BoundaryVotes, LineVotes, segments

CORPUS = read_corpus(["", "abcd", "", "e", "fghijklmnopq", ""], characters=True)


def random_cuts(rng):
    return np.array([rng.random() < 0.4 for _ in CORPUS.lines.word], np.uint32)


def test_votes_are_pooled_over_chains():
    for seed in range(20):
        rng = random.Random(seed)
        candidates = [random_cuts(rng) for _ in range(12)]
        chains = [LineVotes(CORPUS.lines) for _ in range(3)]
        seen = [Counter() for _ in range(len(CORPUS.lines))]
        for votes in chains * 25:
            cuts = rng.choice(candidates)
            votes.add(cuts)
            for counter, parts in zip(seen, segments(CORPUS, cuts), strict=True):
                counter[tuple(parts)] += 1
        winner = chains[0].winner(chains[1:])
        for counter, parts in zip(seen, segments(CORPUS, winner), strict=True):
            assert counter[tuple(parts)] == max(counter.values())


def test_a_boundary_needs_more_than_half_of_all_votes():
    rng = random.Random(0)
    samples = np.array([random_cuts(rng) for _ in range(36)])
    drawn = BoundaryVotes(CORPUS.lines, sum(samples[bit] << np.uint32(bit) for bit in range(32)))
    added = BoundaryVotes(CORPUS.lines)
    for cuts in samples[32:]:
        added.add(cuts)
    assert 2 in samples[32:].sum(0)
    assert added.winner([]).tolist() == (samples[32:].sum(0) > 2).tolist()
    assert added.winner([drawn]).tolist() == (samples.sum(0) > 18).tolist()


def test_a_frequent_segmentation_outlasts_many_rare_ones_in_fixed_space():
    rng = random.Random(0)
    frequent, votes = random_cuts(rng), LineVotes(CORPUS.lines)
    size = votes.cuts.nbytes + votes.counts.nbytes
    for number in range(2000):
        votes.add(frequent if number > 300 and number % 12 == 0 else random_cuts(rng))
    found = list(segments(CORPUS, votes.winner([])))
    assert found[4] == list(segments(CORPUS, frequent))[4]
    assert votes.cuts.nbytes + votes.counts.nbytes == size


def test_characters_keep_their_combining_marks_and_lose_their_blanks():
    assert read_corpus(["e\u0301 a\tb"], characters=True).tokens(0) == ["e\u0301", "a", "b"]


def test_scores_of_a_worked_example():
    scores = score(["look at the dog", "", "the dog", ""], ["lookat the d og", "", "the dog"])
    assert scores.token == pytest.approx((3 / 6, 3 / 6, 3 / 6))
    assert scores.boundary == pytest.approx((3 / 4, 3 / 4, 3 / 4))
    assert scores.lexicon == pytest.approx((2 / 5, 2 / 4, 4 / 9))
    assert score(["a b"], ["ab"]).boundary == (0, 0, 0)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [(["a b", "c x"], "line 2: 'c x' is not a segmentation"), (["a b"], "has 1 lines")],
)
def test_scoring_refuses_other_text(predicted, message):
    with pytest.raises(InputError, match=message):
        score(["ab", "cd"], predicted)


def test_a_segmentation_in_another_encoding_is_not_told_of_the_gold_files_option(tmp_path):
    (tmp_path / "found").write_text("\xe9 a", encoding="cp1252")
    with pytest.raises(InputError, match="Save it in that encoding"):
        score(["\xe9a"], tmp_path / "found")
