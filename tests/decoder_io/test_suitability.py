import pytest
from nltk import Tree

from corpora.binarize import binarize
from corpora.convert import to_nltk
from corpora.errors import StsgError
from corpora.reading import read_sentences, read_trees
from corpora.recipe import Recipe
from decoder_io.formats import read_table
from decoder_io.suitability import find_binarization, require_suitable
from tests.corpora.sample import CONLL, TREES

ENGLISH = "the old dog sees a white cat and bites the fox"
SPANISH = "el perro viejo ve un gato blanco y muerde el zorro"
PENN, DEPENDENCIES = (read_trees(text.splitlines()) for text in (TREES, CONLL))


def check(line):
    require_suitable(read_sentences([line]), [], SPANISH.split(), ENGLISH.split())


def test_input_in_the_target_language_is_refused():
    with pytest.raises(StsgError, match=r"language that the model translates into.*direction"):
        check(ENGLISH)


@pytest.mark.parametrize("line", [SPANISH, "the fox", "", "1 2 3 4 5 6 7 8 9 ."])
def test_the_source_language_a_name_and_numbers_pass(line, caplog):
    check(line)
    assert not caplog.messages


@pytest.mark.parametrize(
    ("line", "guess"),
    [
        (SPANISH.upper(), "not lower-cased"),
        ("der alte Hund sieht eine Katze und beißt", "language"),
    ],
)
def test_unknown_words_are_warned_of(line, guess, caplog):
    check(line)
    [message] = caplog.messages
    assert "Only 0%" in message
    assert guess in message


@pytest.mark.parametrize(
    ("trees", "labels", "guess"),
    [
        (PENN, DEPENDENCIES.labels, "made from dependency trees"),
        (DEPENDENCIES, PENN.labels, "these are dependency trees"),
        (PENN, [label.lower() for label in PENN.labels], "lower case"),
        (PENN, ["TOP", "IP"], "with the parser"),
    ],
)
def test_other_labels_are_refused(trees, labels, guess):
    require_suitable(trees, trees.labels, trees.words, [])
    with pytest.raises(StsgError, match=guess):
        require_suitable(trees, labels, trees.words, [])


WIDE = read_trees(["(S (NP (DT a) (JJ b) (NN c)) (VP (VB d) (NP (NN e)) (RB f) (RB g)))"])


def table_of(tmp_path, trees, spell=str):
    lines = {
        f"{spell(node.label())} ( "
        + " ".join(f"x{at}:{spell(child.label())}" for at, child in enumerate(node))
        + f" ) ||| {' '.join(f'x{at}' for at in range(len(node)))} ||| p=1\n"
        for node in to_nltk(trees, 0).subtrees(lambda node: isinstance(node[0], Tree))
    }
    (tmp_path / "table").write_text("".join(sorted(lines)))
    return read_table(tmp_path / "table", "travatar", "source")


@pytest.mark.parametrize("way", ["left", "right", "head", "none"])
def test_a_table_shows_its_binarisation(tmp_path, way):
    table = table_of(tmp_path, binarize(WIDE, way))
    assert find_binarization(table, WIDE, None) == find_binarization(table, WIDE, way) == way
    with pytest.raises(StsgError, match=f"binarised as '{way}'"):
        find_binarization(table, WIDE, "right" if way == "left" else "left")


def test_another_tools_binarisation_is_refused(tmp_path):
    table = table_of(
        tmp_path, binarize(WIDE, "left"), lambda x: f"^{x[:-1]}" if x.endswith("'") else x
    )
    with pytest.raises(StsgError, match=r"another tool binarised.*\^NP"):
        find_binarization(table, WIDE, None)


def test_the_flat_tree_of_a_failed_parse_passes(caplog):
    require_suitable(Recipe().trees([f"(TOP {'(X word)' * 9})"]), ["TOP", "S", "NN"], [], [])
    assert not caplog.messages
