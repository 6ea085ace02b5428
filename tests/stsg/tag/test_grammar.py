import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import PCFG, InsideChartParser, Tree

from corpora.errors import InputError
from stsg.tag import (
    Derivation,
    Grammar,
    GrammarError,
    LanguageModel,
    convert_file,
    format_grammar,
    from_pcfg,
    from_tsg,
    parse_grammar,
    read_grammar,
)
from stsg.tag.reader import read_sentence_lines
from tests.oracles.tag import SARKAR, random_grammar


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" A*)", ")", "node A#1 of tree t1: tree t2 has no foot"),
        ("A*", "B*", r"tree t2: the foot B\* must have the root's label, A"),
        ("A*", "A* A*", "tree t2 has 2 feet"),
        ("A*", "(A*)", r"tree t2: A\* is marked as a leaf"),
        ("{ t3 = 0.2 }", "{ t2 = 0.2 }", "node B#1 of tree t2: label mismatch.* t2 is A"),
        ("0.8", "1.8", "node A#1 of tree t1: .* from 0 to 1"),
        ("0.8", "-0.1", "node A#1 of tree t1: .* from 0 to 1"),
        ("0.8", "nan", "node A#1 of tree t1: .* from 0 to 1"),
        ("0.8", '"0.8"', "node A#1 of tree t1: .* must be a number"),
        ("0.8", "true", "node A#1 of tree t1: .* must be a number"),
        ("{ t2 = 0.8 }", "0.8", "node A#1 of tree t1 must be a table"),
        ("t2 = 0.8", "t22 = 0.8", r"'t22' is an unknown tree \(is 't2' meant"),
        ('"A#3" =', '"A#4" =', "unknown node 'A#4'"),
        ('"A#3" =', "A#3 =", "line 10.*needs quotes"),
        ("t1 = 1.0", "t1 = 0.9", "start: the probabilities sum to 0.9"),
        ("t1 = 1.0", "t2 = 1.0", "start: tree t2 has a foot"),
        ("start = { t1 = 1.0 }", "", "no `start"),
        ("[adjoin]", "[adjion]", "'adjion' is an unknown key"),
        ("[adjoin]", "[substitute]", r"node A#1 of tree t1 belongs in \[adjoin\]"),
        ("a1)", "a1 N#1!)", "node N#1 of tree t1 is a substitution site with no entry"),
        ("(B#2", "(B#1", "tree t3: the name B#1 is already used in tree t2"),
        ("a3)", "a3", r"tree t3: a '\)' is missing"),
        ("a3)", "a3))", r"tree t3: '\)' follows the last bracket"),
        ("(A#1 a1)", "(A#1)", "tree t1: node A#1 has no children"),
        ('"(A#1 a1)"', "3", "tree t1: it must be text"),
        ("start", 'version = "1"\nstart', "without quotes"),
        ("start", "version = 3\nstart", "upgrade stsg"),
    ],
)
def test_errors_name_the_tree_or_node(old, new, message):
    with pytest.raises(GrammarError, match=message):
        parse_grammar(SARKAR.replace(old, new))


def test_sums():
    trees = {"s": "(S#1 N#1!)", "n": "(N n)", **{t: f"(S {t} S*)" for t in "abc"}}

    def grammar(*adjoined, substituted=1):
        adjoin = {"S#1": dict(zip("abc", adjoined, strict=False))}
        return Grammar(trees, {"s": 1}, adjoin, {"N#1": {"n": substituted}})

    with pytest.raises(GrammarError, match=r"node S#1 of tree s: .* sum to 1\.1, which is over 1"):
        grammar(0.5, 0.6)
    with pytest.raises(GrammarError, match=r"node N#1 of tree s: .* must sum to 1"):
        grammar(substituted=0.99)
    assert LanguageModel(grammar(0.01, 0.29, 0.7)).probability("n") == 0
    assert grammar(0.6666667, 0.3333334).choices["S#1"]["a"] == pytest.approx(2 / 3)
    assert grammar(1 - 1e-9).choices["S#1"][None] == pytest.approx(1e-9, abs=1e-15)


@pytest.mark.parametrize("seed", range(10))
def test_a_written_grammar_reads_back_exactly(seed):
    grammar = random_grammar(seed)
    again = parse_grammar(format_grammar(grammar))
    assert (again.trees, again.choices) == (grammar.trees, grammar.choices)


TEXT = st.text("a()#*!<e>\\ \"'\n\x7f\0é", min_size=1, max_size=4) | st.just("<e>")


@given(TEXT, TEXT)
def test_any_word_and_label_survive_the_files(word, label):
    fragments = [(Tree("ROOT", [Tree(label, []), word]), 1), (Tree(label, [word]), 1)]
    model = LanguageModel(parse_grammar(format_grammar(from_tsg(fragments))))
    best = Derivation.parse(str(model.best_derivation([word, word])))
    assert best.derived_tree(model.grammar) == Tree("ROOT", [Tree(label, [word]), word])


def test_a_file_from_windows(tmp_path):
    path = tmp_path / "g.toml"
    path.write_text(SARKAR, encoding="utf-8-sig", newline="\r\n")
    assert read_grammar(path).choices == parse_grammar(SARKAR).choices
    path.write_text(SARKAR, encoding="utf-16")
    with pytest.raises(InputError, match="must be saved as UTF-8"):
        read_grammar(path)


def test_nltk_trees_and_nodes_of_any_arity_and_depth():
    deep = "(S " * 3000 + "b" + ")" * 3000
    grammar = Grammar({"wide": Tree("S", ["a"] * 40), "deep": deep}, {"wide": 0.25, "deep": 0.75})
    model = LanguageModel(grammar)
    assert (model.probability(["a"] * 40), model.probability("b")) == (0.25, 0.75)


def test_a_pcfg_agrees_with_nltk():
    text = """S -> NP VP [1.0]
    NP -> NP PP [0.25] | 'we' [0.3] | 'stars' [0.25] | 'ears' [0.2]
    VP -> 'saw' NP [0.7] | VP PP [0.3]
    PP -> 'with' NP [1.0]"""
    words = ["we", "saw", "stars", "with", "ears", "with", "ears"]
    parses = list(InsideChartParser(PCFG.fromstring(text)).parse(words))
    model = LanguageModel(from_pcfg(text))
    assert model.probability(words) == pytest.approx(sum(parse.prob() for parse in parses))
    best = model.best_derivation(words).log_probability(model.grammar)
    assert math.exp(best) == pytest.approx(parses[0].prob())


def test_a_tree_substitution_grammar_sums_over_derivations(tmp_path):
    path = tmp_path / "g.tsg"
    path.write_text(
        "# a comment\n(S (NP ) (VP ran))\t0.6\n0.4 (S (NP we) VP!)\n\n"
        "(NP we) 0.5\n(NP they) 0.5\n(VP ran) 1\n"
    )
    assert LanguageModel(convert_file(path)).probability("we ran") == pytest.approx(0.7)
    assert LanguageModel(convert_file(path, start="NP")).probability("we") == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> 'a' [0.5]", "the probabilities of S sum to 0.5"),
        ("S -> A [1.0]", r"A, in \(S A!\), has no rule"),
        ("S -> 'a' [1.0]\nA 'b' [1.0]", "line 2"),
        ("(S a) 0.5\n(S b)", "line 2: expected a fragment and its probability"),
        ("(S a) 0.5\n(S (b) 0.5", r"line 2: a '\)' is missing"),
        ("", "there are no rules"),
    ],
)
def test_conversion_errors(tmp_path, text, message):
    (tmp_path / "g").write_text(text)
    with pytest.raises(InputError, match=message):
        convert_file(tmp_path / "g")


def test_other_formats_are_no_sentences_unless_the_grammar_makes_their_words(tmp_path):
    (tmp_path / "text").write_text("0-0 1-1\n0-0\n")
    with pytest.raises(InputError, match="word links"):
        list(read_sentence_lines(tmp_path / "text", "utf-8", parse_grammar(SARKAR)))
    grammar = from_pcfg("S -> '0-0' '1-1' [1.0]")
    assert len(list(read_sentence_lines(tmp_path / "text", "utf-8", grammar))) == 2


def test_a_word_is_found_in_the_grammars_spelling():
    model = LanguageModel(from_pcfg("S -> '-LRB-' '\xe9' [1.0]"))
    assert model.probability("( e\u0301") == 1
