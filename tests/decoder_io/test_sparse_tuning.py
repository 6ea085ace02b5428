import numpy as np
import pytest
from scipy.sparse import csr_array

from decoder_io.tuning.sparse import Lists, fit_sparse_weights, gain_gradient, linear_gains

INPUTS, SIZE, RULES, TRAITS = 200, 5, 30, 8


def random_lists(seed, truth):
    """Each translation has 20 words, and more of them match where `truth` scores it higher."""
    random = np.random.default_rng(seed)
    uses = random.poisson(0.1, (INPUTS * SIZE, RULES)).astype(np.float32)
    traits = random.poisson(0.3, (RULES, TRAITS)).astype(np.float32)
    counts = np.full((len(uses), 9), 20, np.float32)
    counts[:, :4] = (10 + uses @ traits @ truth)[:, None]
    scores = random.normal(size=len(uses)).astype(np.float32)
    start = np.arange(INPUTS + 1) * SIZE
    return Lists(start, scores, counts, csr_array(uses), csr_array(traits))


def test_the_gradient_is_that_of_the_expected_gain():
    lists = random_lists(1, np.linspace(-1, 1, TRAITS))
    (gain,) = linear_gains([lists])

    def expected(weights):
        chances = np.exp(lists.scores + lists.uses @ lists.traits @ weights).reshape(INPUTS, SIZE)
        return ((chances * gain.reshape(INPUTS, SIZE)).sum(1) / chances.sum(1)).sum()

    at = np.linspace(0.5, -0.2, TRAITS)
    slopes = [(expected(at + step) - expected(at - step)) / 2e-5 for step in 1e-5 * np.eye(TRAITS)]
    assert gain_gradient(lists, gain, at.astype(np.float32)) == pytest.approx(slopes, abs=0.01)


def test_planted_preferences_are_found():
    truth = np.array([1, -1, 0.5, -0.5, 0, 0, 0, 0])
    weights = fit_sparse_weights([random_lists(seed, truth) for seed in (2, 3)])
    assert np.corrcoef(weights, truth)[0, 1] > 0.95


def test_a_weight_that_the_lists_say_nothing_of_stays_at_the_centre():
    lists = random_lists(2, np.ones(TRAITS))
    unused = csr_array(lists.traits.toarray() * (np.arange(TRAITS) > 0))
    weights = fit_sparse_weights([lists._replace(traits=unused)], np.full(TRAITS, -0.5, np.float32))
    assert weights[0] == -0.5
    assert (weights[1:] > 0).all()
