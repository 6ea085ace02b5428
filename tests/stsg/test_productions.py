import nltk
import pytest

from corpora.errors import InputError
from stsg import adaptor, tag
from stsg.productions import read_statements

TREES = [
    "(TOP (S (`` ``) (NP (PRP$ my) (NN 1\\/2) (POS 's)) (, ,) (VP (VBZ costs)) ('' '') (. .)))",
    "(TOP (PRN (-LRB- -LRB-) (NP (# #) ($ $) (CD '\") (% |) (NN [1])) (-RRB- -RRB-)))",
]


@pytest.fixture(scope="module")
def induced():
    productions = []
    for tree in map(nltk.Tree.fromstring, TREES):
        tree.collapse_unary(collapsePOS=True)
        tree.chomsky_normal_form(horzMarkov=2, vertMarkov=1)
        productions += tree.productions()
    return nltk.induce_pcfg(nltk.Nonterminal("TOP"), productions[::-1])


def test_both_engines_read_what_nltk_prints(induced):
    theirs = tag.format_grammar(tag.from_pcfg(induced))
    assert tag.format_grammar(tag.from_pcfg(str(induced))) == theirs
    without_header = "\n".join(["%start TOP", *map(str, induced.productions())])
    assert tag.format_grammar(tag.from_pcfg(without_header)) == theirs
    assert adaptor.parse_grammar(str(induced)).to_json() == adaptor.from_nltk(induced).to_json()


def test_a_written_grammar_keeps_its_backslashes():
    text = ["A -> 'r\\' | '\\\\' \\  # goes on", "  | B|'\\nu' # no more \\", "B->'\\'"]
    bodies = [[child.text for child in each.children] for each in read_statements(text, "")]
    assert bodies == [["r\\"], ["\\\\"], ["B"], ["\\nu"], ["\\"]]


def test_two_numbers_in_one_alternative_are_refused():
    with pytest.raises(InputError, match=r"line 1: .* is a \| missing"):
        list(read_statements(["A -> 'a' [0.5] 'b' [0.5]"], ""))


def test_an_exponent_is_read():
    assert tag.from_pcfg("S -> 'a' [0.99999] | 'b' [1e-05]").choices[""]["t2"] == 1e-5


@pytest.mark.parametrize("number", ["", "[]", "[0,0]", "[-0.1]", "[nan]"])
def test_a_rule_without_a_probability_is_refused(number):
    with pytest.raises(tag.GrammarError, match=r"line 2: the rule \(A c\) needs a probability"):
        tag.from_pcfg(f"S -> A [1.0]\nA -> 'a' [0.6] | 'b' [0.4] | 'c' {number}")


def test_a_cfg_is_no_pcfg():
    with pytest.raises(tag.GrammarError, match="has no probability"):
        tag.from_pcfg(nltk.CFG.fromstring("S -> 'a'"))
