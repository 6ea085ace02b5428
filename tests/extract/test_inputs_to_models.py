"""What the readers and the checks promise, from a model-written corpus to its translations."""

import pytest

from corpora import CorpusOptions, StsgError, read_conll
from decoder_io.model import Model
from decoder_io.tuning.settings import TuningSettings
from extract.job import extract_grammar
from extract.settings import Settings, TableOptions
from extract.tune import tune
from tests.corpora.sample import TREES


def model_of(folder, trees, strings, links, tree_side, references=None, **reading):
    settings, reading = Settings(method="ghkm"), CorpusOptions(**reading)
    run = extract_grammar(trees, strings, links, settings=settings, reading=reading)
    source, target = (trees, strings) if tree_side == "source" else (strings, trees)
    options = {"table": TableOptions(tree_side=tree_side), "tuning": TuningSettings(rounds=1)}
    report = tune(
        run, source, [references or target], folder / "model", threads=1, **options
    ).report
    return Model.load(folder / "model"), report["bleu"]


@pytest.mark.parametrize("reference", ["tea ( very cold )", "tea -LRB- very cold -RRB-"])
def test_translations_have_plain_brackets(tmp_path, reference):
    trees = ["(NP (NN tea) (PRN (-LRB- -LRB-) (RB very) (JJ cold) (-RRB- -RRB-)))"]
    strings, links = ["thé ( très froid )"], ["0-0 1-1 2-2 3-3 4-4"]
    model, bleu = model_of(tmp_path, trees, strings, links, "target", [reference])
    assert (list(model.translate(strings)), round(bleu)) == (["tea ( very cold )"], 100)
    with pytest.raises(StsgError, match="language that the model translates into"):
        list(model.translate(["very cold tea"] * 3))


def test_a_model_keeps_a_treebanks_primes_apart_in_input_that_has_none(tmp_path):
    trees = ["(S (A a) (B b) (C c))", "(S (A a) (S' (B b) (C c)))"]
    model, _ = model_of(
        tmp_path, trees, ["x y z", "x z y"], ["0-0 1-1 2-2", "0-0 1-2 2-1"], "source"
    )
    [[first]], [[second]] = (model.n_best([tree], derivations=True) for tree in trees)
    assert "S''" in model.grammar.labels
    assert (first["translation"], second["translation"]) == ("x y z", "x z y")


@pytest.mark.parametrize(("phrases", "label"), [("flat", "VERB_P"), ("nested", "VP")])
def test_a_model_of_dependency_trees_takes_them_in_any_form(tmp_path, phrases, label):
    rows = ["Owls _ NOUN _ _ 2 nsubj", "hunt _ VERB _ _ 0 root", "mice _ NOUN _ _ 2 obj"]
    text = "".join(f"{at} {row} _ _\n".replace(" ", "\t") for at, row in enumerate(rows, 1))
    path = tmp_path / "trees"
    path.write_text(f"{text}\n# text =\n\n{text}\n")
    strings, links = ["x z y"] * 3, ["0-0 1-2 2-1"] * 3
    model, _ = model_of(tmp_path, path, strings, links, "source", phrases=phrases)
    assert label in model.grammar.labels
    for source in (path, read_conll(path)):
        assert list(model.translate(source)) == ["x z y", "", "x z y"]
    assert list(model.translate(text)) == ["x z y"]
    if phrases == "flat":
        with pytest.raises(StsgError, match="made from dependency trees"):
            list(model.translate(TREES.splitlines()[0]))
