import random
import unicodedata

import numpy as np
import pytest

from corpora.errors import InputError, StsgError
from stsg.adaptor import (
    MorphologySettings,
    SamplerSettings,
    learn_morphology,
    load_model,
    outputs,
    sample,
    score,
)
from stsg.adaptor.corpus import read_corpus
from stsg.adaptor.morphology.inputs import read_affixes, read_examples, read_words
from stsg.adaptor.morphology.model import without_cuts_in_kana
from stsg.adaptor.segments import segments
from stsg_cli.commands import run as run_command

QUICK = MorphologySettings(sweeps=16, chains=4)
_RANDOM = random.Random(0)
STEMS = ["".join(_RANDOM.choices("bcfhjklmprtvwaoé", k=5)) for _ in range(40)]
GOLD = [
    f"{prefix} {stem} {suffix}".strip()
    for stem in STEMS
    for prefix in ("", "un")
    for suffix in ("", "ing", "ed", "s")
]
WORDS = [line.replace(" ", "") for line in GOLD]


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    monkeypatch.setattr(outputs, "write_report_page", lambda *_: None)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("morphology")
    lines = [*(f"{count}\t{word}" for count, word in enumerate(WORDS)), "", f"7 {WORDS[5].title()}"]
    (folder / "words").write_text("\r\n".join(lines), encoding="utf-8-sig")
    options = ["--sweeps", "16", "--chains", "4", "-q", "-o", str(folder / "run")]
    assert not run_command(["adaptor", "morphology", str(folder / "words"), *options])
    return folder / "run"


def test_planted_morphs_are_found_with_a_line_for_each_line_of_the_list(stored):
    *found, blank, titled = (stored / "segmentation.txt").read_text("utf-8").splitlines()
    assert score(GOLD, found).boundary.f1 > 0.9
    assert (blank, titled) == ("", found[5].capitalize())
    assert len((stored / "trees.txt").read_text("utf-8").splitlines()) == len(GOLD) + 2
    lexicon = load_model(stored).lexicon()
    assert list(dict.fromkeys(entry.label for entry in lexicon)) == ["Prefix", "Stem", "Suffix"]
    assert lexicon[0].tokens == ("u", "n")


def test_running_text_keeps_all_but_its_splits(stored, capsys, tmp_path):
    accented = unicodedata.normalize("NFD", next(stem for stem in STEMS if "é" in stem))
    line = f"  “Un{STEMS[0]}ing”,\t{accented.upper()}ED 12-{STEMS[1]}s… {'ab' * 60}"
    (tmp_path / "text").write_text(f"{line}\n\n", encoding="utf-8")
    run_command(
        ["adaptor", "parse", str(stored), str(tmp_path / "text"), "--text", "--marker", "+"]
    )
    split = f"  “Un+ {STEMS[0]}+ ing”,\t{accented.upper()}+ ED 12-{STEMS[1]}+ s… {'ab' * 60}"
    assert capsys.readouterr().out == f"{split}\n\n"
    assert load_model(stored).split_text(["", "12"]) == ["", "12"]


def test_a_word_of_the_list_is_parsed_as_the_run_split_it(stored):
    found = (stored / "segmentation.txt").read_text("utf-8").splitlines()
    assert [" ".join(x.segments) for x in load_model(stored).parse(found, trees=False)] == found


def test_text_needs_a_run_on_characters():
    model = sample("unigram", ["ab cd"], settings=SamplerSettings(1, 1)).model
    with pytest.raises(StsgError, match="needs a run on characters"):
        model.split_text(["abcd"])


def test_known_affixes_are_found_where_the_words_alone_do_not_show_them():
    words = [*WORDS, "zygxqdiz"]
    plain = learn_morphology(words, settings=QUICK)
    seeded = learn_morphology(words, affixes=["zyg-", "-diz"], settings=QUICK)
    assert plain.segmentation[-1] != "zyg xq diz" == seeded.segmentation[-1]


def test_what_is_too_long_for_a_word_is_left_whole():
    run = learn_morphology([*WORDS[:20], "ing" * 5000], settings=MorphologySettings(1, 1))
    assert run.segmentation[-1] == "".join(list(run.trees())[-1].leaves()) == "ing" * 5000


def test_examples_are_split_as_given():
    run = learn_morphology(WORDS[:40], examples=[" ".join(WORDS[0]), "new @@word"], settings=QUICK)
    assert run.segmentation[0] == " ".join(WORDS[0])
    assert run.model.split_text(["Newword"]) == ["New@@ word"]


def test_another_threshold_counts_the_same_votes_again(tmp_path):
    def boundaries(threshold):
        settings = MorphologySettings(sweeps=2, chains=4, threshold=threshold)
        run = learn_morphology(WORDS, tmp_path, settings=settings, resume=True)
        return {
            (n, len("".join(x.split()[:i])))
            for n, x in enumerate(run.segmentation)
            for i in range(len(x.split()))
        }

    assert boundaries(0.75) < boundaries(0.5) == boundaries(0.6) < boundaries(0)


@pytest.mark.parametrize(
    "form",
    ["{}", "{} 12", "{}\t12", "     12 {}", '"{}",1.5e3', "{};12", "3\t{}\t12", "{}\tgold @@x"],
)
def test_lists(form):
    words = ["Dogs", "co-op", "x2", "čaj"]
    assert read_words("", [*map(form.format, words), ""]) == [*([word] for word in words), []]


def test_running_text_gives_its_distinct_words():
    assert read_words("", ["The dog’s co-op, 12 dogs.", "हिन्दी dogs"]) == [
        [word] for word in ["The", "dog’s", "co", "op", "dogs", "हिन्दी"]
    ]
    with pytest.raises(InputError, match="no word"):
        read_words("", ["12", "13"])
    with pytest.raises(InputError, match="bracketed trees"):
        read_words("", ["(S (NP (NNS dogs)) (VP (VBP bark)))"])


def test_affix_lists():
    morphagram = ["###PREFIXES###\run", "re", "", "###SUFFIXES###", "S", "###URLS###", "https://x"]
    assert read_affixes("", morphagram) == read_affixes("", ["# known", "un-, re-", "-s"])
    assert set(read_affixes("", ["un-", "-s"])) == {("Prefix", ("u", "n")), ("Suffix", ("s",))}
    with pytest.raises(InputError, match="line 2: 'ing' is neither a prefix"):
        read_affixes("", ["un-", "ing"])
    with pytest.raises(InputError, match="no word in it is segmented"):
        read_examples("", ["un-lock"])


@pytest.mark.parametrize(
    "gold",
    [
        ["walked\twalk @@ed\t100", "a,b:\ta,b:\t000", "went\tgo @@ed\t100"],
        ["walked\twalked, wal k ed, walk ed ", "a,b:\ta,b:"],
        ["walked\twalk:walk_V ed:+PAST ~:+3SG", "a,b:\ta\\,b\\::x"],
    ],
    ids=["SIGMORPHON", "alternatives", "labels"],
)
def test_gold_files(gold):
    assert score(gold, ["other s", "a, b:", "walk@@ ed"]).boundary[:2] == (0.5, 1)
    assert score(gold, gold).token.f1 == 1
    with pytest.raises(InputError, match=r"lacks 1 of the 2 words .* first 'a,b:'"):
        score(gold, ["walk ed"])


def test_tabs_between_segments_are_no_gold_file():
    assert score(["the\tdog", "a\tcat"], ["the dog", "acat"]).boundary.recall == 0.5
    with pytest.raises(InputError, match="need surface segmentations"):
        score(["went\tgo_V +PAST, wend_V +PAST"], ["went"])


def test_no_cut_parts_a_kana_from_its_mark_or_falls_within_katakana():
    corpus = read_corpus(["コーヒー用", "ましょう"], characters=True)
    cuts = without_cuts_in_kana(corpus.lines, np.ones(9, np.uint32))
    assert list(segments(corpus, cuts)) == [["コーヒー", "用"], ["ま", "しょ", "う"]]
