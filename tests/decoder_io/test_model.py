import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from corpora import StsgError, read_trees, write_demo_corpus
from corpora.raw.settings import RawSettings
from decoder_io.decoder.search import Decoder
from decoder_io.model import Model
from decoder_io.n_best_lists import Candidate, best_combinations
from decoder_io.prepare import prepare_input, prepare_lm_text, unescape_output
from extract import Settings, TableOptions, export_grammar, extract_grammar, train_model
from extract.train_settings import TrainSettings
from extract.tune import tune
from stsg_cli.commands import run
from tests.corpora.raw.test_parsers import FLAT, command

ENGLISH = ["Cold tea.", "Hot tea.", "Cold water.", "Hot water.", "The tea is hot, Ana."] * 2
FRENCH = ["Thé froid.", "Thé chaud.", "Eau froide.", "Eau chaude.", "Le thé est chaud, Ana."] * 2
TREES = ["(NP (JJ cold) (NN tea))", "(NP (JJ hot) (NN water))"]


def train(folder, parser="none", pairs=(ENGLISH, FRENCH), target="fr"):
    raw = RawSettings("en", target, parser, "en" if parser.startswith("command:") else None)
    settings = TrainSettings(raw=raw, sampling=Settings(method="ghkm"))
    tuning = {"tune_source": pairs[0][:5], "tune_target": pairs[1][:5]}
    return train_model(*pairs, folder, settings, **tuning, threads=1).model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw") / "model"
    train(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return Model.load(folder)


@pytest.fixture(scope="module")
def of_trees():
    sampled = extract_grammar(TREES, ["thé froid", "eau chaude"], ["0-1 1-0"] * 2, threads=1)
    table = TableOptions(tree_side="source")
    return tune(sampled, TREES, [["thé froid", "eau chaude"]], table=table, threads=1).model


def test_raw_text_gives_cased_text_with_a_line_for_each_line(model):
    lines = ["Hot tea.", "", " \t\xa0", "COLD\u2028 water.\rHot tea."]
    assert list(model.translate(lines)) == ["Thé chaud.", "", "", "Eau froide. Thé chaud."]


@pytest.mark.parametrize(
    "unknown",
    ["1,234.56", "Jean-Luc", "McDonald", "XR-7", "https://a.org/B_(c)?d=1&e", "a@b.org", "12:30"],
)
def test_what_the_model_does_not_know_comes_through(model, unknown):
    assert next(model.translate([f"The tea is hot, {unknown}."])).count(unknown) == 1
    assert unknown in next(model.translate([f"{unknown} is hot."]))


def test_a_line_past_the_decoders_limit_is_translated(model):
    [line] = model.translate(["Ana, " * 5100 + "Zed"])
    assert line.count("Ana") > 5000
    assert line.endswith("Zed")


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n"))))
def test_any_text_keeps_its_count_of_lines(model, tmp_path_factory, lines):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    file.write_bytes("".join(f"{line}\n" for line in ["Hot tea.", *lines]).encode())
    output = "".join(f"{line}\n" for line in model.translate(file, threads=1))
    assert len(output.splitlines()) == 1 + len(lines)


def test_the_list_of_several_sentences_is_made_from_theirs(model):
    first, second, both, blank = model.n_best(
        ["Hot tea.", "Cold water.", "Hot tea. Cold water.", ""], 3, derivations=True
    )
    assert both[0]["translation"] == "Thé chaud. Eau froide."
    assert both[0]["score"] == pytest.approx(first[0]["score"] + second[0]["score"], abs=1e-3)
    assert both[0]["features"]["words"] == 6
    assert both[0]["derivation"][-1]["span"][1] == 6
    assert [entry["translation"] for entry in blank] == [""]


@given(
    st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=4), max_size=4), st.integers(1, 6)
)
def test_the_best_combinations_are_found(scores, size):
    scores = [sorted(each, reverse=True)[:size] for each in scores]
    lists = [[Candidate("", score, {}, []) for score in each] for each in scores]
    found = [sum(each.score for each in chosen) for chosen in best_combinations(lists, size)]
    assert found == sorted(map(sum, product(*scores)), reverse=True)[:size]


def test_the_command_answers_each_line_as_it_arrives(folder):
    arguments = [Path(sys.executable).with_name("stsg"), "translate", folder, "-q"]
    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        for line, expected in [("Hot tea.", "Thé chaud."), ("", ""), ("Cold tea.", "Thé froid.")]:
            process.stdin.write(f"{line}\n".encode())
            process.stdin.flush()
            assert pool.submit(process.stdout.readline).result(120).decode() == f"{expected}\n"


def test_trees_from_a_pipe_are_answered_as_they_end(of_trees):
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb", buffering=0) as pipe:
        pipe.write(f"{TREES[0]}\n\n".encode())
        lines = of_trees.translate(f"/dev/fd/{reader}")
        assert [next(lines), next(lines)] == ["thé froid", ""]
        pipe.write(b"(NP (JJ hot)\n  (NN water))\n")
        assert next(lines) == "eau chaude"
        pipe.write(b"hot water\n")
    with pytest.raises(StsgError, match="line 5: expected trees"):
        next(lines)
    os.close(reader)


def test_a_file_is_decoded_in_one_batch(model, tmp_path, monkeypatch):
    batches, prepare = [], Decoder.prepare
    monkeypatch.setattr(Decoder, "prepare", lambda *both: batches.append(1) or prepare(*both))
    (tmp_path / "input").write_text("Hot tea.\n" * 50)
    assert (len(list(model.translate(tmp_path / "input"))), len(batches)) == (50, 1)


@pytest.mark.parametrize(
    "source", [TREES[:1], TREES[0], Tree.fromstring(TREES[0]), read_trees(TREES[:1])]
)
def test_trees_are_taken_in_any_form(of_trees, source):
    assert list(of_trees.translate(source)) == ["thé froid"]


@pytest.mark.parametrize(("lines", "message"), [(FRENCH, "translates into"), (TREES, "trees")])
def test_input_that_does_not_suit_the_model_is_refused(model, lines, message):
    with pytest.raises(StsgError, match=message):
        list(model.translate(lines))


@pytest.mark.parametrize("path", ["weights.lm", "weights.confidence", "search.max_span", "search"])
def test_a_model_that_lacks_a_weight_or_a_key_is_refused(folder, path, tmp_path):
    file = shutil.copytree(folder, tmp_path / "model") / "model.json"
    stored = json.loads(file.read_text())
    outer, _, key = path.rpartition(".")
    del (stored[outer] if outer else stored)[key]
    file.write_text(json.dumps(stored))
    with pytest.raises(StsgError, match=f"model.json.*{key}"):
        Model.load(file.parent)


def test_an_export_applies_and_undoes_the_recipe(folder, tmp_path):
    export_grammar(folder, tmp_path, TableOptions(format="moses"))
    assert list(prepare_input(tmp_path, ["The TEA [hot]."])) == ["The tea &#91;￭ hot ￭&#93; ￭."]
    text = ["Le thé « d’Ana » est [chaud].", ""]
    assert list(unescape_output(tmp_path, prepare_lm_text(tmp_path, text))) == text


def test_a_command_must_be_given_again_to_translate(tmp_path, capfd):
    train(tmp_path / "model", command(FLAT))
    (tmp_path / "input").write_text("Hot tea.\n")
    arguments = ["translate", f"{tmp_path}/model", "--input", f"{tmp_path}/input", "-q"]
    with pytest.raises(StsgError, match="Give it again: --parser"):
        run(arguments)
    run([*arguments, "--parser", command(FLAT)])
    assert capfd.readouterr().out == "Thé chaud.\n"


@pytest.mark.skipif(not os.environ.get("STSG_SPACY"), reason="set STSG_SPACY to en_core_web_sm")
def test_a_model_trained_with_spacy_translates_from_a_copy_of_its_folder(tmp_path):
    write_demo_corpus(tmp_path, train=400, held_out=1)
    english, other = (
        (tmp_path / f"raw/train.{code}").read_text().splitlines() for code in ("en", "xx")
    )
    train(tmp_path / "model", f"spacy:{os.environ['STSG_SPACY']}", (english, other), "xx")
    model = Model.load((tmp_path / "model").rename(tmp_path / "moved"))
    assert model.recipe.raw.parser.location == str(tmp_path / "moved/parser")
    output = list(model.translate(english[:40], threads=1))
    assert sum(map(str.__eq__, output, other)) >= 15
    assert list(model.translate([" ".join(english[:2]), ""])) == [" ".join(output[:2]), ""]
