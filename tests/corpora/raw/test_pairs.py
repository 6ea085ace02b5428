import gzip
from dataclasses import replace

import pytest

from corpora import CorpusOptions, StsgError, to_tokens
from corpora.arrays import tree_yields
from corpora.raw import steps
from corpora.raw.language_codes import language_of_file
from corpora.raw.pairs import read_raw_pairs
from corpora.raw.settings import RawSettings
from corpora.raw.training import learn_recipe, prepare_pairs
from corpora.recipe import Recipe
from tests.corpora.raw.texts import ENGLISH, FRENCH, JAPANESE


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return write


def tmx(*units, header='srclang="en-US"', prolog='<?xml version="1.0"?>'):
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{code}"><seg>{seg}</seg></tuv>' for code, seg in unit.items())
        + "</tu>"
        for unit in units
    )
    return f'{prolog}<tmx version="1.4"><header {header}/><body>{body}</body></tmx>'


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a/train.de", "de"),
        ("train.tok.zh-Hans.gz", "zh-Hans"),
        ("news.de-en.en", "en"),
        ("fr.txt", "fr"),
        ("train.src", None),
        ("old.txt", None),
        ("-", None),
    ],
)
def test_a_files_name_gives_its_language(name, code):
    assert language_of_file(name) == code


def test_only_a_line_feed_ends_a_line(write):
    source = write("a.en", "\ufeffone\rtwo\u2028three\x85four\r\n\r\nfive\r\n")
    pairs = read_raw_pairs(source, write("a.fr.gz", "un\n \ncinq\n\n\n"))
    assert (len(pairs), pairs.languages, pairs.target[2]) == (3, ("en", "fr"), "cinq")
    tokens = learn_recipe(pairs, RawSettings()).sentences(pairs.source, "string")
    assert [len(to_tokens(tokens, index)) for index in range(3)] == [4, 0, 1]


@pytest.mark.parametrize(
    ("source", "target", "languages", "message"),
    [
        ("a\nb\nc\n", "x\ny\n", (), "a.en: it has 3 lines, but .*a.fr has 2"),
        ("a\n", "a\n", (), "the same text"),
        ("", "\n", (), "empty"),
        ("a\n", "x\n", ("fr", "en"), "swapped"),
        ("(S (NN a))\n", "x\n", (), "bracketed trees"),
        ("a b\tx\n" * 3, "x\n" * 3, (), "TSV"),
    ],
)
def test_files_that_cannot_be_a_corpus_are_refused(source, target, languages, message, write):
    with pytest.raises(StsgError, match=message):
        read_raw_pairs(write("a.en", source), write("a.fr", target), None, RawSettings(*languages))


@pytest.mark.parametrize(
    ("text", "source", "target", "excluded"),
    [
        ("a\tx\nb\tb\ty\nc\tz\t\n", ["a", "", "c"], ["x", "", "z"], {"not two columns": [2]}),
        ('"a\tx\nb\t"y\n"c"\tz"\n', ['"a', "b", '"c"'], ["x", '"y', 'z"'], {}),
        ('"a"\t"x"\nb\ty\n', ['"a"', "b"], ['"x"', "y"], {}),
        ('"a ""b"""\t"x\r\ny"\r\nc\t"z\tz"\r\n', ['a "b"', "c"], ["x\ny", "z\tz"], {}),
        ('"a"\t"x"\n"b"\t"y"\n', ["a", "b"], ["x", "y"], {}),
        ("fr\ten\nx\ta\n", ["", "a"], ["", "x"], {"header": [1]}),
        ("Source\tTarget\na\tx\n", ["", "a"], ["", "x"], {"header": [1]}),
    ],
)
def test_tsv_is_read_as_programs_and_spreadsheets_write_it(text, source, target, excluded, write):
    pairs = read_raw_pairs(bitext=write("a.tsv", text), settings=RawSettings("en"))
    assert (pairs.source, pairs.target, pairs.excluded) == (source, target, excluded)


def test_a_tsv_files_name_gives_its_languages_in_order(write):
    file = write("news.de-en.tsv", "Hund\tdog\n")
    assert read_raw_pairs(bitext=file).languages == ("de", "en")
    pairs = read_raw_pairs(bitext=file, settings=RawSettings(target_lang="de"))
    assert (pairs.languages, pairs.source) == (("en", "de"), ["dog"])


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.tmx", "utf-16"), ("a.tmx.gz", "utf-8"), ("a", "utf-8")]
)
def test_tmx_gives_the_text_of_each_unit(name, encoding, write):
    marked = 'a <bpt i="1">&lt;b&gt;</bpt>b<ept i="1">&lt;/b&gt;</ept> <hi>&amp;</hi><!-- c -->\nd'
    units = {"FR-fr": "é<ph>&lt;br/&gt;</ph>y", "en-US": marked}, {"en-GB": "alone"}
    pairs = read_raw_pairs(bitext=write(name, tmx(*units).encode(encoding)))
    assert (pairs.source, pairs.target) == (["a b &\nd", "alone"], ["é y", ""])
    assert pairs.languages == ("en", "fr")
    tokens = learn_recipe(pairs, RawSettings()).raw.tokenize(pairs.source, "string")
    assert to_tokens(tokens, 1) == ["alone"]


def test_tmx_of_several_languages_needs_a_choice(write):
    file = write("a.tmx", tmx({"en": "a", "pt-PT": "b", "pt-BR": "c", "de": "d"}))
    with pytest.raises(StsgError, match="it holds en, pt-pt, pt-br, de: choose"):
        read_raw_pairs(bitext=file)
    assert read_raw_pairs(bitext=file, settings=RawSettings(None, "pt_BR")).target == ["c"]
    assert read_raw_pairs(bitext=file, settings=RawSettings("pt-BR", "pt-PT")).target == ["b"]


def test_tmx_reads_no_other_file(write):
    prolog = f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{write("other", "private").as_uri()}">]>'
    with pytest.raises(StsgError, match="line 1: this is not valid XML"):
        read_raw_pairs(bitext=write("a.tmx", tmx({"en": "&e;", "fr": "x"}, prolog=prolog)))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "a\tx\tcredit\n", "3 columns"),
        ("a.csv", "a,x\n", "a tab between"),
        ("a.tmx", tmx({"en": "a", "fr": "x"})[:-9], "not valid XML"),
        ("a.xml", "<xliff/>", "no TMX"),
    ],
)
def test_other_files_are_no_bitext(name, text, message, write):
    with pytest.raises(StsgError, match=message):
        read_raw_pairs(bitext=write(name, text))


def test_each_dropped_pair_has_a_reason():
    odd = [
        (" ", ""),
        ("\u200b", "x"),
        ("a", ""),
        ("This one was left as it was.",) * 2,
        ("Yes.", "oui " * 25),
        ("a " * 31, "x " * 31),
        ("Held out.", "Zyx."),
    ]
    source, target = zip(*odd, *zip(ENGLISH * 2, FRENCH * 2, strict=True), strict=True)
    pairs = replace(read_raw_pairs(source, target), excluded={"held out": [7]})
    recipe = learn_recipe(pairs, RawSettings())
    usable = prepare_pairs(pairs, recipe, CorpusOptions(max_length=30))
    assert usable.skipped == {
        "blank": [1],
        "empty source": [2],
        "empty target": [3],
        "not translated": [4],
        "lengths too different": [5],
        "too long": [6],
        "held out": [7],
    }
    assert usable.position.tolist() == list(range(7, 17))
    assert to_tokens(tree_yields(usable.trees), 0)[:2] == ["le", "chien"]
    assert "Zyx" not in recipe.stored()["raw"]["target"]["words"]
    with pytest.raises(StsgError, match=r"more than half.*--max-length is 5"):
        prepare_pairs(pairs, recipe, CorpusOptions(max_length=5))


def test_tokenised_text_is_taken_as_it_is():
    pairs = read_raw_pairs(["The dog's , \u3000"], ["Le\xa0chien -LRB-"])
    recipe = learn_recipe(pairs, RawSettings(tokenized=True))
    assert to_tokens(prepare_pairs(pairs, recipe).strings, 0) == ["The", "dog's", ",", "\u3000"]
    assert list(recipe.undo(["le chien ."], "tree")) == ["le chien ."]


def test_a_stored_recipe_tokenises_alike_in_any_number_of_processes(tmp_path, monkeypatch, caplog):
    recipe = learn_recipe(read_raw_pairs(ENGLISH, JAPANESE), RawSettings())
    recipe.save(tmp_path)
    expected = recipe.sentences(JAPANESE, "tree", threads=1)
    monkeypatch.setattr(steps, "_LINES_AT_ONCE", 1)
    found = Recipe.load(tmp_path).sentences(JAPANESE, "tree", threads=2)
    assert (found.words, found.word.tolist()) == (expected.words, expected.word.tolist())
    assert not caplog.records

    replace(recipe, raw=replace(recipe.raw, tools={"sentencepiece": "0.0.1"})).save(tmp_path)
    Recipe.load(tmp_path)
    assert "made with sentencepiece 0.0.1" in caplog.text
