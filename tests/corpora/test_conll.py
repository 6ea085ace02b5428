import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.arrays import tree_yields
from corpora.conll import read_conll
from corpora.convert import to_penn, to_tokens
from corpora.dependencies import projective_dependents
from corpora.errors import InputError
from corpora.reading import read_sentences, read_trees
from tests.corpora.sample import CONLL, check_trees, conll, pairs_of, read_files

PHRASES = [
    "(TOP (VERB_P (PRON I) (VERB drink) (NOUN tea) (PUNCT .)))",
    "(TOP (VERB_P (NOUN_P (DET the) (NOUN cat)) (VERB sleeps)))",
    "(TOP (NOUN_P (ADJ cold) (NOUN water)))",
]
REST = "\t_" * 8 + "\n"
SAME_TREES = {
    "plain": CONLL,
    "multiword token": CONLL.replace("1\tthe", f"1-2\tthecat{REST}1\tthe"),
    "empty node": CONLL.replace("2\tcat", f"1.1\tunsaid{REST}2\tcat"),
    "header": "# global.columns = ID FORM\n\n" + CONLL,
    "extra blank lines": CONLL.replace("\n\n", "\n\n \n"),
    "no blank lines": CONLL.replace("\n\n", "\n"),
    "spaces for tabs": CONLL.replace("\t", "  "),
    "eight columns": CONLL.replace("\t_\t_\n", "\n"),
}


@pytest.mark.parametrize("name", SAME_TREES)
def test_each_word_with_dependents_heads_a_phrase(tmp_path, name):
    assert [pair[0] for pair in pairs_of(read_files(tmp_path, SAME_TREES[name]))] == PHRASES


def test_a_crossing_arc_is_lifted():
    text = conll("a/DET/2 talk/NOUN/3 starts/VERB/0 on/ADP/5 tea/NOUN/2 !/PUNCT/0")
    assert to_penn(read_trees(text.splitlines()), 0) == (
        "(TOP (VERB_P (NOUN_P (DET a) (NOUN talk)) (VERB starts) (NOUN_P (ADP on) (NOUN tea)))"
        " (PUNCT !))"
    )


@given(st.permutations(range(1, 10)), st.randoms())
def test_any_dependency_tree_keeps_its_words_in_order(order, rng):
    heads = [0] * len(order)
    for at, word in enumerate(order):
        heads[word - 1] = rng.choice([0, *order[:at]])
    text = conll(" ".join(f"{word}/X/{head}" for word, head in enumerate(heads, 1)))
    trees = read_trees(text.splitlines())
    check_trees(trees)
    assert to_tokens(tree_yields(trees), 0) == list("123456789")
    for new_head, words in enumerate(projective_dependents(heads)):
        for ancestor in words:
            while ancestor not in (0, new_head):
                ancestor = heads[ancestor - 1]
            assert ancestor == new_head


def test_words_may_be_anything():
    lines = conll("#/SYM/0 _/SYM/1 (/PUNCT/1 10~000/NUM/1").replace("~", " ").splitlines()
    expected = ["#", "_", "(", "10\xa0000"]
    assert to_tokens(tree_yields(read_trees(lines)), 0) == expected
    assert to_tokens(read_sentences(lines), 0) == expected


@pytest.mark.parametrize("failure", ["# text = lost\n\n", conll("not/X/_ parsed/X/_")])
def test_a_sentence_without_heads_is_a_failed_parse(tmp_path, failure):
    corpus = read_files(tmp_path, CONLL + failure, "a\n" * 4, "0-0\n" * 4)
    assert corpus.skipped == {"failed parse": [4]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conll("a/X/2 b/X/1"), "line 1: .*cycle"),
        (conll("a/X/0 b/X/3"), "line 1: .*2 words, but a head 3"),
        (conll("a/X/0 b/X/one"), "line 3: the head"),
        (conll("a/X/0 b/X/1").replace("2\tb", "3\tb"), "line 3: expected word 2"),
        (conll("a/X/0 b/X/1")[:-15], "line 3: .*10 columns"),
    ],
)
def test_a_bad_sentence_is_placed(text, message):
    with pytest.raises(InputError, match=message):
        read_trees(text.splitlines())


def test_the_sentence_reader_gives_tags_and_heads(tmp_path):
    (tmp_path / "file").write_text(SAME_TREES["multiword token"])
    sentence = list(read_conll(tmp_path / "file"))[1]
    assert (sentence.line, len(sentence.lines)) == (7, 5)
    assert (sentence.upos, sentence.heads) == (["DET", "NOUN", "VERB"], [2, 3, 0])


def test_corenlps_seven_columns():
    rows = ["1\tOslo\tOslo\tNNP\tCITY\t2\tnsubj", "2\tsleeps\tsleep\tVBZ\tO\t0\tROOT"]
    assert to_penn(read_trees(rows), 0) == "(TOP (VBZ_P (NNP Oslo) (VBZ sleeps)))"


@pytest.mark.parametrize("space", [" ", "  ", "\t", "\n", " \n\n"])
def test_spacys_white_space_is_no_word(tmp_path, space):
    text = conll("the/DET/3 ~/SPACE/3 cat/NOUN/4 sleeps/VERB/0").replace("\t~\t_", f"\t{space}" * 2)
    (tmp_path / "file").write_text(text.replace("DET\t_\t_\t3", "DET\t_\t_\t2"))
    assert to_penn(read_trees(tmp_path / "file"), 0) == PHRASES[1]
    [sentence] = read_conll(tmp_path / "file")
    assert [line.split("\t")[:2] for line in sentence.lines[2:]] == [["2", "cat"], ["3", "sleeps"]]


@pytest.mark.parametrize(
    ("comment", "expected"),
    [("# constituency = (ROOT (NP-X (A a) (B b)))", "(TOP (NP (A a) (B b)))"), ("#", "(())")],
)
def test_stanzas_placeholder_heads_are_no_tree(comment, expected):
    rows = [f"{at + 1}\t{'ab'[at]}\t_\tX\t_\t_\t{at}\t_\t_\tstart_char={at}" for at in range(2)]
    assert to_penn(read_trees([comment, *rows]), 0) == expected
