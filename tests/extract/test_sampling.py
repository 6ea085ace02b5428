"""Which states of the chain a table averages."""

from dataclasses import replace

import numpy as np
import pytest

from corpora import StsgError
from extract.sampling import Chain, restore, sample
from extract.settings import Settings
from stsg.runs.checkpoints import Checkpoints
from stsg.runs.files import Format
from stsg.synchronous.subsets import view
from tests.examples import bitext_of, random_pairs, run_of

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


def test_each_view_has_a_chain_of_its_own(tmp_path):
    relinked = [(tree, tokens, [(0, 0)]) for tree, tokens, _ in PAIRS]
    both = replace(bitext_of(PAIRS + relinked), position=np.tile(np.arange(len(PAIRS)), 2))

    def checkpoints_of(number):
        return Checkpoints(tmp_path / str(number), Format("test", 1))

    def run(bitext, settings, checkpoints_of=lambda _: Checkpoints(None, Format("test", 1))):
        options = {"shards": 1, "cluster": None, "checkpoint_every": 1}
        return sample(bitext, settings, checkpoints_of, **options, progress=lambda *_: None)

    settings = Settings(sweeps=4)
    run(both, replace(settings, sweeps=3), checkpoints_of)
    samples, facts = run(both, settings, checkpoints_of)
    first, first_facts = run(view(both, 0)[0], settings)
    second, second_facts = run(view(both, 1)[0], replace(settings, seed=1 ^ 1 << 40))
    assert np.array_equal(samples, np.concatenate([first, second], axis=1))
    assert np.array_equal(restore(checkpoints_of, 2, settings, 4), samples)
    assert restore(checkpoints_of, 2, settings, 5) is None
    log_probs = [each["sweeps"][-1]["log_prob"] for each in (facts, first_facts, second_facts)]
    assert log_probs[0] == log_probs[1] + log_probs[2]
    assert facts["resumed_from_sweep"] == 3
