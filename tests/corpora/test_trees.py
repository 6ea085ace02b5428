import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from corpora._scan_trees import MAX_DEPTH, MAX_TREE_NODES
from corpora.arrays import tree_yields
from corpora.convert import to_nltk, to_penn, to_tokens
from corpora.errors import InputError
from corpora.options import CorpusOptions
from corpora.reading import read_sentences, read_trees
from corpora.text import read_lines
from tests.corpora.sample import CLEAN, TREES, XML, check_trees, pairs_of, read_files

WRAPPED = TREES.replace(" (VP", "\n   (VP")
SAME_TREES = {
    "wrapped": WRAPPED,
    "wrapped and parted": "\n" + WRAPPED.replace("\n(", "\n\n\n("),
    "a token a line": re.sub(r"([() ])", r"\n\1\n", TREES),
    "double spaced": TREES.replace("\n", "\n\n"),
    "on one line": TREES.replace("\n", ""),
    "tight": TREES.replace(" (", "("),
    "loose": TREES.replace("(", "\t( ").replace(")", " ) "),
    "no root": re.sub(r"\(TOP (.*)\)", r"\1", TREES),
    "stacked roots": re.sub(r"(.+)", r"( (ROOT \1) )", TREES),
    **{f"root {root!r}": TREES.replace("TOP", root) for root in ["", "ROOT", "S1", "VROOT--"]},
    "function tags": TREES.replace("(NP ", "(NP-SBJ=2 ").replace("(NN ", "(NN-HD "),
    "traces": TREES.replace("(NP ", "(SBAR (-NONE- 0) (S (-NONE- *T*-1))) (NP "),
    "empty tag": TREES.replace("(JJ cold)", "(NN ) (JJ cold)"),
    "joined files": TREES.replace("(TOP", "\ufeff(TOP"),
    "treebank header": "*x* Copyright *x*\n" + WRAPPED,
    "xml": XML,
    "indented xml": XML.replace("> <", ">\n  <"),
}


@pytest.mark.parametrize("name", SAME_TREES)
def test_spelling_does_not_change_a_tree(tmp_path, name):
    corpus = read_files(tmp_path, trees=SAME_TREES[name])
    assert (pairs_of(corpus), corpus.skipped) == (CLEAN, {})


def read_one(text, **options):
    trees = read_trees([text], CorpusOptions(**options))
    check_trees(trees)
    assert len(trees) == 1
    return trees


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(NP the (NN dog))", "(TOP (NP (XX the) (NN dog)))"),
        ("(NP (JJ big) dog)", "(TOP (NP (JJ big) (XX dog)))"),
        ("(NP (NNP New York))", "(TOP (NP (NNP (XX New) (XX York))))"),
        ("(UH yes)", "(TOP (UH yes))"),
        ("(ROOT yes)", "(TOP (XX yes))"),
        ("( (A a) (B b))", "(TOP (A a) (B b))"),
        ("(S (-LRB--1 -LRB-) (: -) (- x))", "(TOP (S (-LRB- -LRB-) (: -) (- x)))"),
        ("(S (SYM *) (NN -NONE-) (NN a-1))", "(TOP (S (SYM *) (NN -NONE-) (NN a-1)))"),
        ("(S (NN null))", "(TOP (S (NN null)))"),
    ],
)
def test_every_word_gets_a_preterminal(text, expected):
    assert to_penn(read_one(text), 0) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(S (PU () (NN a) (PU )))", "( a )"),
        ("(S (PU )) (NN a))", ") a"),
        ("(TOP (PU ())", "("),
        ("(S ($( -) (NN f(x)) (SYM :())", "- f(x) :("),
        ("(S (NN a) (NN (b)) (NN c))", "a (b) c"),
        ("( (IP (NN a) (NN (b) (NN c))) )", "a (b c)"),
        ("( (IP (NN a) (PRN (PU (NP (NN b)) (PU )))) )", "a ( b )"),
        ('<tree label="S"> a&amp;lt;b < R&D &#91; &#32; </tree>', "a&lt;b < R&D [ &#32;"),
    ],
)
def test_words_that_look_like_syntax_stay_words(text, words):
    assert to_tokens(tree_yields(read_one(text)), 0) == words.split()


def test_function_tags_can_be_kept():
    trees = read_one("(S (NP-SBJ-1 (NN a)) (NP (-NONE- *)))", keep_function_tags=True)
    assert to_penn(trees, 0) == "(TOP (S (NP-SBJ-1 (NN a))))"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("(S (NN a)", "never closed"),
        ("(S (NN a)))", "no opening"),
        ("(S (NN a)) b", "outside the tree"),
        ("(S (NN a))\r(S (NN a))", "LF or CRLF"),
        ("(S (DT a) (book))", r"\(book\) needs a tag"),
        ("(TOP (S (NP) (VP (V runs))))", r"\(NP\) needs a tag"),
        ("(TOP (S () (VP (V runs))))", "no opening"),
        ("(S (NN a) ((NN b)))", "no label"),
        ("the dog barks .", "plain text"),
        ("0-0 1-1", "word links"),
        ("(A " * (MAX_DEPTH + 1) + "a", "nested deeper than the limit"),
        ("(A" + " a" * MAX_TREE_NODES + ")", "limit of 1,000,000 nodes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_tree_is_placed(line, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_trees(["(S (NN a))", line, "(S (NN a))"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('<tree label="A"> a', "never closed"),
        ('<tree label="A"> a </tree> b', "after the end"),
        ('a <tree label="A"> b </tree>', "outside the tree"),
        ('<tree span="0-1" label="A"/> a', "not within the 1 words"),
        ('a b c <tree span="0-1" label="A"/> <tree span="1-2" label="B"/>', "crosses another"),
        ('<tree name="A"> a </tree>', "expected <tree"),
    ],
)
def test_bad_xml_is_placed(line, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        read_trees([*XML.splitlines(), line])


def test_the_deepest_tree_survives_every_conversion():
    text = "(TOP " + "(A " * (MAX_DEPTH - 1) + "a" + ")" * MAX_DEPTH
    assert to_penn(read_trees([to_nltk(read_one(text), 0)]), 0) == text


def test_decoder_input_keeps_an_entry_for_every_line():
    trees = read_trees(["", "(A a)", "(())", None, "(B b)", ""])
    assert [to_nltk(trees, i) is None for i in range(len(trees))] == [1, 0, 1, 1, 0, 1]
    sentences = read_sentences(["", "a b", []])
    assert [to_tokens(sentences, i) for i in range(len(sentences))] == [[], ["a", "b"], []]


@pytest.mark.parametrize("order", [1, -1])
def test_nltk_trees_and_bracket_strings_can_be_mixed(order):
    trees = read_trees([Tree("A", ["a"]), "(B b)", "(())", "(C (D d))"][::order])
    expected = ["(TOP (A a))", "(TOP (B b))", "(())", "(TOP (C (D d)))"]
    assert [to_penn(trees, at) for at in range(len(trees))] == expected[::order]


def trees_over(excluded):
    token = st.text(
        st.characters(codec="utf-8", exclude_characters=excluded), min_size=1, max_size=6
    )
    label = token.map("x{}".format)
    leaf = st.builds(Tree, label, st.lists(token, min_size=1, max_size=1))
    children = st.recursive(
        st.lists(leaf, min_size=1, max_size=2),
        lambda below: st.lists(leaf | st.builds(Tree, label, below), min_size=1, max_size=4),
        max_leaves=5,
    )
    return children.map(lambda nodes: Tree("TOP", nodes))


@given(trees_over(" \t\n"))
def test_any_nltk_tree_comes_back(tree):
    assert to_nltk(read_one(tree, keep_function_tags=True), 0) == tree


@given(trees_over(" \t\n()"))
def test_any_penn_text_comes_back(tmp_path_factory, tree):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    path.write_bytes(to_penn(read_one(tree, keep_function_tags=True), 0).encode() + b"\n")
    assert to_nltk(read_trees(path, CorpusOptions(keep_function_tags=True)), 0) == tree


@pytest.mark.parametrize(
    ("folder", "word"),
    [
        ("treebanks", r"\((?!-NONE-)[^\s()]+ ([^\s()]+)\)"),
        ("berkeley", r"\([^ ()]+ \(?([^ ()]+)\)"),
        ("moses-xml", r">([^<\s]+)<"),
        ("conllu", r"(?m)^\d+\t([^\t]+)"),
    ],
)
def test_real_files_lose_no_word(shared, folder, word):
    def bare(words):
        return list(
            filter(None, (re.sub(r"&\S+?;|[()\[\]<>&|'\" \xa0]", "", one) for one in words))
        )

    paths = sorted((shared / "data/formats" / folder).iterdir())
    assert paths
    for path in paths:
        trees = read_trees(path)
        check_trees(trees)
        words = [trees.words[number] for number in tree_yields(trees).word]
        assert bare(words) == bare(re.findall(word, "\n".join(read_lines(path))))
