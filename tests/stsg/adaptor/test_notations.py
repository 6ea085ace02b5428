import logging

import nltk
import pytest

from corpora.errors import InputError
from stsg.adaptor import InputOptions, from_nltk, parse_grammar
from stsg.adaptor.grammar import Adaptor, Grammar, Token, Wildcard
from stsg.adaptor.ready import editable_text
from stsg.adaptor.settings import READY_GRAMMARS
from stsg.adaptor.task import prepare_task


def bodies(grammar, parent):
    return [rule.children for rule in grammar.rules_of[parent]]


def test_py_cfg_numbers_set_weights_and_adaptors():
    grammar = parse_grammar(
        "1 1 S --> A B C\nA --> a\n2.5 0 B --> b\n0 0.5 30 C --> c\nC --> c c\n", rule_prior=0.25
    )
    assert grammar.start == "S"
    assert [rule.weight for rule in grammar.rules] == [1, 0.25, 2.5, 0.25, 0.25]
    assert grammar.adaptors == {"A": Adaptor(), "B": Adaptor(0), "C": Adaptor(0.5, 30)}


def test_py_cfg_tokens_are_literal():
    grammar = parse_grammar("1 1\tS\t--> # * % ( ) ' -> 3 \\\r\n")
    assert grammar.tokens == ["#", "*", "%", "(", ")", "'", "->", "3", "\\"]


def test_py_cfg_fault_a_comment_drops_the_rest_of_the_grammar():
    grammar = parse_grammar("# S -> start\n1 1 S --> A\n\n  # then\nA --> a\n")
    assert [(rule.parent, rule.line) for rule in grammar.rules] == [("S", 2), ("A", 5)]


def test_py_cfg_fault_a_short_arrow_drops_the_rest_of_the_grammar():
    with pytest.raises(InputError, match=r"line 2: .*the arrow is `-->`"):
        parse_grammar("S --> A\nA -> a\nA --> b")


def test_nltk_notation_is_read_as_nltk_reads_it():
    text = """
    %start VP
    # a comment
    S -> NP VP [1.0]
    NP -> 'the' N/x [0.25] | "it's" [0.5] | \\
          '#' '|' [0.25]
    VP -> NP-SBJ [1.0]
    """
    ours, theirs = parse_grammar(text), from_nltk(nltk.PCFG.fromstring(text))
    assert ours.start == theirs.start == "VP"
    assert [rule[:3] for rule in ours.rules] == [rule[:3] for rule in theirs.rules]


def test_repetition_and_options_become_rules():
    grammar = parse_grammar("W->A* B? C  # why\nA -> 'a'\nB -> 'b'+\nC -> <any> 'c'")
    assert bodies(grammar, "W") == [("A+", "B", "C"), ("A+", "C"), ("B", "C"), ("C",)]
    assert bodies(grammar, "A+") == [("A",), ("A", "A+")]
    assert bodies(grammar, "C") == [("<any>", Token("c"))]
    assert grammar.hidden == {"A+", "'b'+", "<any>"}


def test_wildcards_take_their_tokens_from_the_corpus():
    grammar = parse_grammar("S -> A B\nA -> <any> | 'a' [2]\nB -> <other>").grounded(["a", "S"])
    assert [rule[1:3] for rule in grammar.rules_of["A"][:2]] == [
        ((Token("a"),), 3),
        ((Token("S"),), 1),
    ]
    assert bodies(grammar, "B") == [(Token("S"),), (Wildcard.UNSEEN,)]
    assert Grammar.from_json(grammar.to_json()).to_json() == grammar.to_json()


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("S -> A\nA --> a", 2, "the arrow is `->`"),
        ("S --> a\nS T --> a", 2, "only numbers"),
        ("1 1 1 1 S --> a", 1, "at most three"),
        ("1 2 S --> a", 1, "discount is 2"),
        ("1 0 0 S --> a", 1, "concentration"),
        ("S --> a\n1e300 S --> b", 2, "must be from"),
        ("nan S --> a", 1, "finite"),
        ("S --> a\nS -->", 2, "at least one child"),
        ("S --> a\rS --> b", 1, "one rule"),
        ("S -> 'a' |", 1, "needs a child"),
        ("S -> 'a", 1, "cannot read `'a`"),
        ("S -> 'a' [-1]", 1, "not negative"),
        ("S -> A 'a'\nA -> 'a'*", 2, "A could be empty"),
        ("S -> " + "'a'? " * 30, 1, "at most 8"),
        ("S -> 'a'\n%adapt T", 2, "T has no rules"),
        ("S -> 'a'\n%adapt S discount=1", 2, "below 1"),
        ("S -> 'a'\n%adopt S", 2, "expected `%start"),
        ("S -> Word\nWord -> Phons\nPhon -> 'a'", 2, "Phons has no rules; did you mean Phon"),
        ("S -> a", 1, "a terminal goes in quotes"),
        ("# nothing", None, "no rule"),
    ],
)
def test_a_fault_names_its_line(text, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        prepare_task(parse_grammar(text), ["a"], InputOptions())
    assert raised.value.line == line


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        (
            "1 1 S --> Wrod S",
            "line 3: Wrod has no rules, and is not in the corpus; did you mean Word",
        ),
        ("Lost --> a", "line 3: Lost is never reached"),
        ("1 1 S --> Loop\n1 1 Loop --> a Loop", "line 4: Loop derives no string"),
        ("Word --> a a # two", "line 3: # is a token here"),
        ("Word --> #\nWord --> b", None),
    ],
)
def test_a_suspect_py_cfg_grammar_is_used_with_a_warning(rules, warning, caplog):
    with caplog.at_level(logging.WARNING):
        prepare_task(parse_grammar(f"1 1 S --> Word\nWord --> a\n{rules}"), ["a"], InputOptions())
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize("name", [name for name in READY_GRAMMARS if name != "topics"])
def test_a_printed_ready_grammar_is_the_ready_grammar(name, caplog):
    options = InputOptions(characters=True)
    ready = prepare_task(name, ["yuwant", "D6bUk"], options)
    printed = prepare_task(parse_grammar(editable_text(name)), ["yuwant", "D6bUk"], options)
    assert {rule[:3] for rule in printed.grammar.rules} == {x[:3] for x in ready.grammar.rules}
    assert ready.options.segment
    assert not caplog.text


@pytest.mark.parametrize(
    ("line", "given", "vowels"),
    [
        ("y u w a n t D 6 b U k", (), {"u", "a", "6", "U"}),
        ("ž á b a x", (), {"á", "a"}),
        ("DH AH0 B UH1 K", (), {"AH0", "UH1"}),
        ("v l k a", ("l",), {"l"}),
    ],
)
def test_vowels(line, given, vowels):
    grammar = prepare_task("syllable", [line], InputOptions(vowels=given)).grammar
    assert {child.text for (child,) in bodies(grammar, "Vowel")} & set(line.split()) == vowels


def test_a_grammar_that_py_cfg_saved_is_named():
    with pytest.raises(InputError, match=r"line 3: .*cached tree, so py-cfg saved"):
        parse_grammar("4\tWords --> Word\n3\tWord --> a\n(Word#4 a)\n")


@pytest.mark.parametrize(
    ("terminal", "characters", "cause"),
    [
        ("'ova'", True, "each character a token; write it as 'o' 'v' 'a'"),
        ("'o v'", False, "it has a blank; write it as 'o' 'v'"),
        ("' '", True, "blanks only part"),
        ("''", False, "blanks only part"),
        ("'e\u0301'", True, "one Unicode form"),
    ],
)
def test_a_terminal_that_can_never_match_is_refused(terminal, characters, cause):
    grammar = parse_grammar(f"S -> <any>+ End?\nEnd -> 'a' | 'o' | {terminal}")
    with pytest.raises(InputError, match=f"line 2: .* can never match, .*{cause}"):
        prepare_task(grammar, ["o v a \xe9"], InputOptions(characters=characters))


def test_a_word_as_a_terminal_for_a_corpus_of_letters_is_noticed(caplog):
    prepare_task(parse_grammar("S -> <any>+ 'ova'?"), ["n o v a"], InputOptions())
    assert "is 'o' 'v' 'a' meant?" in caplog.text
