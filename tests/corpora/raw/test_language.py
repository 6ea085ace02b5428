import pickle
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.raw.language import Language, TokenizedLanguage
from corpora.raw.normalize import normalize
from corpora.raw.sentences import MAX_TOKENS, split_line
from tests.corpora.raw.texts import ENGLISH, FRENCH, JAPANESE

TEXTS = {
    "en": ENGLISH,
    "fr": FRENCH,
    "ja": JAPANESE,
    "th": ["แมวกินปลาที่บ้าน แล้วนอนหลับ", "ปลาว่ายน้ำที่บ้านของแมว"],
    "tr": ["Bu iş için ılık su iyi.", "İyi iş."],
    "zh": ["猫 在 家里 吃 鱼 。", "家里 没有 T恤 。"],
}
# Any text, but mostly the characters that the rules are about.
ANY_TEXT = st.text(
    st.characters(codec="utf-8")
    | st.sampled_from(" \t\r\x85\u2028\xa0\u3000.,!?。「」'’\"-/:@()￭▁aAtT1犬はパ\u0301\ufe0fแ้")
)


@cache
def language(code, folded=False, segmenter="learned"):
    return Language.learn(TEXTS[code] * 3, code, folded=folded, segmenter=segmenter)


@pytest.mark.parametrize(
    ("code", "line", "tokens"),
    [
        ("en", "The cat’s bowl isn't “red.”", "the cat ￭’s bowl is ￭n't “￭ red ￭. ￭”"),
        ("en", '"The dog," (A cat) said.', '"￭ the dog ￭, ￭" (￭ A cat ￭) said ￭.'),
        ("en", "NASA paid $1,250.50 in the 1960s", "NASA paid $￭ 1,250.50 in the 1960 ￭s"),
        ("en", "Kyoto (京都 駅) is well-known...", "Kyoto (￭ 京都 ▁ 駅 ￭) is well ￭-￭ known ￭..."),
        ("en", "iPhone at 12:30 on 2024-05-17", "iPhone at 12:30 on 2024-05-17"),
        (
            "en",
            "(http://a.org/b_(c)?d=1), a.b@c.org.",
            "(￭ http://a.org/b_(c)?d=1 ￭) ￭, a.b@c.org ￭.",
        ),
        ("fr", "Le chat, l’homme qu'il voit !", "le chat ￭, l’￭ homme qu'￭ il voit !"),
        ("fr", "Jusqu’à aujourd'hui", "Jusqu’￭ à aujourd'hui"),
        ("tr", "İyi su", "iyi su"),
        ("tr", "Ilık su", "ılık su"),
        ("zh", "猫 在 家里 。", "猫 在 家里 。"),
    ],
)
def test_tokens_are_as_a_reader_would_cut_them_and_can_be_undone(code, line, tokens):
    assert language(code).tokenize(line) == tokens
    assert language(code).undo([tokens]) == line


def test_a_script_without_spaces_gets_units_and_keeps_the_spaces_that_it_has():
    line = "犬はNew Yorkで 500mのパン屋を見た。"
    by_character = language("ja", segmenter="characters").tokenize(line)
    assert by_character == "犬 は New York で ▁ 500 ￭m の パ ン 屋 を 見 た 。"
    learned = language("ja").tokenize(line)
    assert "パン" in learned.split()
    assert language("ja").undo([learned]) == line
    thai = language("th")
    assert thai.undo([thai.tokenize(TEXTS["th"][0])]) == TEXTS["th"][0]
    assert 2 < len(thai.tokenize(TEXTS["th"][0]).split()) < len(TEXTS["th"][0])


@pytest.mark.parametrize(
    ("code", "package", "line", "word"),
    [
        ("ja", "fugashi", "犬は図書館で食べた。", "食べ"),
        ("zh", "rjieba", "猫在图书馆吃鱼。", "图书馆"),
    ],
)
def test_a_dictionary_is_used_only_when_it_is_asked_for(code, package, line, word):
    pytest.importorskip(package)
    chosen = Language.learn([line], code, folded=False, segmenter="dictionary")
    assert word in chosen.tokenize(line).split()
    assert package in chosen.tools()
    assert package not in Language.learn([line], code, folded=False).tools()


@pytest.mark.parametrize(
    ("tokens", "line"),
    [
        ("NASA is here", "NASA is here"),
        ("iPhone is here", "iPhone is here"),
        ("www.example.org is here", "www.example.org is here"),
        ("zorblat is here", "zorblat is here"),
        ("(￭ “￭ dog", "(“Dog"),
        ("5 dog", "5 dog"),
        ("￭, dog (￭ ￭) ▁ ▁ (￭", ", Dog () ("),
        ("the 京 都 dog", "The 京都 dog"),
    ],
)
def test_recasing_raises_only_an_ordinary_first_word(tokens, line):
    assert language("en").undo([tokens]) == line


def test_text_without_capitals_gets_none():
    lower = Language.learn([line.lower() for line in ENGLISH], "en", folded=False)
    assert lower.undo(["the dog"]) == "the dog"


@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("THE DOG ISN’T IN kyoto", "the dog is ￭n't in Kyoto"),
        ("The Red Dog", "the red dog"),
        ("Baker saw Baker", "baker saw Baker"),
        ("the ＮＡＳＡ dog", "the NASA dog"),
        ("Jean-Luc’s XR-5, well-fed", "Jean-Luc ￭'s XR-5 ￭, well ￭-￭ fed"),
    ],
)
def test_the_source_gets_its_usual_spelling_but_new_names_stay_whole(line, tokens):
    assert language("en", folded=True).tokenize(line) == tokens


@pytest.mark.parametrize("line", ["a\rb", "a\u2028b", "a\x85b", " a\xa0 \tb\x00\ufeff", "a b\xad"])
def test_no_line_break_or_hidden_character_survives(line):
    assert normalize(line) == "a b"


@settings(max_examples=150)
@given(ANY_TEXT, st.sampled_from(["en", "fr", "ja", "th", "zh"]))
def test_any_text_is_restored_up_to_white_space_and_its_first_capital(line, code):
    tokens = language(code).tokenize(line)
    assert tokens.split() == (tokens.split(" ") if tokens else [])
    restored = language(code).undo([tokens])
    assert restored.casefold() == normalize(line).casefold()


@settings(max_examples=150)
@given(ANY_TEXT, st.sampled_from(["en", "ja"]), st.booleans())
def test_tokens_and_sentences_cover_any_text(line, code, folded):
    learned, text = language(code, folded), normalize(line).replace(" ", "")
    assert sum(learned.spans(learned.tokenize(line).split())) == len(text)
    parts = [part for sentence in split_line(line, learned) for part in sentence]
    assert "".join(parts).replace(" ", "") == text


@pytest.mark.parametrize(
    ("code", "sentences"),
    [
        ("en", ["Mr. Baker left the U.S. in Jan. 2020.", "Why?", "See http://a.org/b?C=d!E now."]),
        ("en", ["Do this: 1. Open it; 2. Shut it."]),
        ("ja", ["犬は「はい。いいえ。」と言った。", "本当か？と聞いた。", "猫は？"]),
        ("en", []),
    ],
)
def test_a_line_is_split_into_sentences_and_joined_again(code, sentences):
    learned = language(code)
    line = ("" if code == "ja" else " ").join(sentences)
    assert split_line(line + " ", learned) == [[sentence] for sentence in sentences]
    assert learned.undo([learned.tokenize(sentence) for sentence in sentences]) == line


@pytest.mark.parametrize(
    ("learned", "line"),
    [
        (language("en"), "the dog saw it, " * 300),
        (language("en"), "a-b," * 2000),
        (language("ja"), "犬はパン屋を見" * 400),
        (TokenizedLanguage("en"), "dog " * 1000),
    ],
)
def test_a_long_sentence_is_cut_into_parts(learned, line):
    [parts] = split_line(line, learned)
    assert "".join(parts).replace(" ", "") == line.replace(" ", "")
    lengths = [len(learned.tokenize(part).split()) for part in parts]
    assert len(parts) > 4
    assert max(lengths) <= MAX_TOKENS + 2  # the ends of a part may be cut into units anew
    assert ", " not in line or all(part.rstrip().endswith(",") for part in parts)


def test_learning_is_repeatable_and_a_language_can_go_to_a_worker():
    again = Language.learn(JAPANESE * 3, "ja", folded=False)
    assert again.stored() == language("ja").stored()
    again.tokenize(JAPANESE[0])
    assert pickle.loads(pickle.dumps(again)) == again


def test_names_that_end_in_signs_stay_whole_in_a_script_without_spaces():
    language = Language.learn(["これは本です。"], "ja", folded=True, segmenter="characters")
    assert language.tokenize("C++とF#と") == "C++ と F# と"
