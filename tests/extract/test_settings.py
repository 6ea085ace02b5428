from dataclasses import replace

import pytest

from corpora.errors import StsgError
from extract.settings import Settings, TableOptions


def test_a_preset_fills_in_what_is_not_given():
    paper = Settings(preset="paper")
    assert paper == Settings.of("paper") == Settings.of("paper", sweeps=None)
    assert (paper.binarize, paper.base, paper.alpha, paper.sweeps) == ("none", "paper", 1e6, 300)
    assert Settings("paper", binarize="right", seed=2) == replace(paper, binarize="right", seed=2)
    assert replace(paper, seed=2).sweeps == 300


def test_replace_cannot_name_a_preset_whose_values_it_would_not_bring():
    with pytest.raises(StsgError, match="preset cannot be replaced"):
        replace(Settings(), preset="paper")


def test_a_tree_side_that_is_given_wins_over_the_default():
    unstated = replace(TableOptions(), compose=2)
    assert unstated.with_default_side("source").tree_side == "source"
    assert TableOptions(tree_side="target").with_default_side("source").tree_side == "target"
    assert unstated.for_run(Settings()).with_default_side("source").tree_side == "target"
