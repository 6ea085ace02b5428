import pytest

from corpora.brackets import plain_brackets, spelled_as


def test_names_become_brackets_within_words_too():
    assert plain_brackets("-LRB- f-lrb-x-rrb- -LSB- -RCB- LRB") == "( f(x) [ } LRB"


@pytest.mark.parametrize("known", [["(", "]", "a"], ["-LRB-", "-RSB-", "a"], ["-lrb-", "]", "a"]])
@pytest.mark.parametrize("given", [["(", "]", "a"], ["-LRB-", "-rsb-", "a"]])
def test_a_bracket_takes_the_vocabularys_spelling(given, known):
    assert spelled_as([*given, "{"], known) == [*known, "{"]


def test_a_known_spelling_is_kept():
    assert spelled_as(["-LRB-", "("], ["(", "-LRB-"]) == ["-LRB-", "("]


def test_a_separate_accent_finds_its_word():
    assert spelled_as(["the\u0301", "ne\u0301"], ["thé"]) == ["thé", "ne\u0301"]
