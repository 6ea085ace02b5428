import math

import pytest
from nltk import Tree

from corpora import read_trees
from corpora.errors import InputError
from corpora.options import CorpusOptions
from stsg.tag import InductionSettings, LanguageModel, check, induce, read_grammar
from stsg.tag.tables import Tables
from stsg.tag.templates import ANCHOR, SITE, Extractor
from stsg.tag.unknown_words import classes_for, known_form
from stsg_cli.commands import run

TREES = [
    "(S (NP-SBJ (DT the) (JJ old) (NN dog))"
    " (VP (VBD saw) (NP (DT a) (NN cat)) (NP-TMP (NN today))) (. .))",
    "(S (NP-SBJ (DT a) (NN cat)) (VP (VBD slept) (PP-LOC (IN in) (NP (DT the) (NN sun)))) (. .))",
    "(S (NP-SBJ (DT the) (NN dog)) (VP (VP (VBD saw) (NP (@ #x*))) (CC and) (VP (VBD ran))) (. !))",
]


def test_a_template_has_its_words_phrases_and_their_arguments():
    trees = read_trees(TREES[:1], CorpusOptions(keep_function_tags=True))
    saw, *others = Extractor(trees).derivation(0)
    template = saw.template.replace(SITE, "").replace(ANCHOR, "saw")
    assert template == "(S (@#7 NP#6! (@#5 (@#4 (VP (@#3 (@#2 (@#0 saw) NP#1!)))))))"
    taken = {
        n: [each.word for each in site.trees] for n, site in enumerate(saw.sites) if site.trees
    }
    assert taken == {1: ["cat"], 2: ["today"], 4: ["."], 6: ["dog"]}
    [dog] = [each for each in others if each.word == "dog"]
    assert [each.word for each in dog.sites[1].trees] == ["old", "the"]


@pytest.mark.parametrize("lexicalize", [1, 2, 100])
def test_the_treebanks_trees_come_back_flat_from_a_proper_cubic_grammar(lexicalize, tmp_path):
    settings = InductionSettings(rare=0, lexicalize=lexicalize)
    induce(["(())", *TREES * 2], tmp_path / "grammar", settings=settings)
    grammar = read_grammar(tmp_path / "grammar")
    assert check(grammar).consistent
    assert not Tables(grammar).wraps
    model = LanguageModel(grammar)
    for text in TREES:
        tree = Tree.fromstring(text.replace("-SBJ", "").replace("-TMP", "").replace("-LOC", ""))
        assert model.best_derivation(tree.leaves()).derived_tree(grammar) == tree
    assert "<unk>" in model.predict("the old").words


def test_smoothing_is_kneser_ney_with_a_discount_of_1():
    trees = ["(A (X a))"] * 3 + ["(A (X b))", "(B (X b))", "(B (X c))"]
    model = LanguageModel(induce(trees, settings=InductionSettings(rare=0)))
    of_tag = {"a": 1 / 5, "b": 2 / 5, "c": 1 / 5, "<unk>": 1 / 5}  # by templates, and one spare
    expected = {x: 4 / 6 * (2 * (x == "a") + 2 * p) / 4 + 2 / 6 * p for x, p in of_tag.items()}
    assert model.predict("").words == pytest.approx(expected)


def test_any_word_has_a_surprisal_and_what_comes_next_sums_to_1(tmp_path, capsys):
    (tmp_path / "trees").write_text("\n".join(TREES))
    (tmp_path / "text").write_text("the Zebra saw a 3-D cat .\n")
    run(["tag", "induce", str(tmp_path / "trees"), "-o", str(tmp_path / "grammar")])
    model = LanguageModel(tmp_path / "grammar")
    assert math.isfinite(sum(model.surprisals("the Zebra saw a 3-D cat .")))
    words, end = model.predict("the Zebra saw")
    assert "<unk>" in words
    assert sum(words.values()) + end == pytest.approx(1)
    run(["tag", "parse", str(tmp_path / "grammar"), str(tmp_path / "text"), "--trees"])
    assert "(NN Zebra)" in capsys.readouterr().out


def test_a_word_takes_its_narrowest_class_with_enough_words():
    rare = [f"{x}{y}ed" for x in "abc" for y in "defg"] + [f"A{x}" for x in "abcdefghij"] + ["7"]
    classes = classes_for(rare)
    assert classes == {"<unk>", "<unk-lower-ed>", "<unk-capital>"}
    found = [known_form(word, {*classes, "red"}) for word in ["red", "fixed", "Fixed", "fix", "8"]]
    assert found == ["red", "<unk-lower-ed>", "<unk-capital>", "<unk>", "<unk>"]


def test_a_treebank_without_trees_is_refused():
    with pytest.raises(InputError, match="no tree"):
        induce(["(())"])
