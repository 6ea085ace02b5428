"""Which states of the chain a table averages."""

import pytest

from corpora import StsgError
from extract.sampling import Chain
from extract.settings import Settings
from tests.examples import random_pairs, run_of

PAIRS = random_pairs(2, 40)


def test_only_the_sweeps_after_annealing_are_samples():
    def samples(**settings):
        return [each.tobytes() for each in run_of(PAIRS, anneal=4, **settings).samples]

    assert samples(sweeps=7) == samples(sweeps=6, samples=1) + samples(sweeps=7, samples=1)


def test_a_run_that_would_end_while_annealing_is_refused():
    with pytest.raises(StsgError, match="--anneal must be below --sweeps"):
        run_of(PAIRS, sweeps=4, anneal=4)


def test_annealed_states_in_a_stored_chain_are_left_out(caplog):
    chain = Chain(states={2: "second", 4: "fourth", 5: "fifth"})
    assert chain.samples(Settings(anneal=2)) == ["fourth", "fifth"]
    assert not caplog.text
    assert chain.samples(Settings(anneal=5)) == []
    assert "every sweep of this run was annealed" in caplog.text
