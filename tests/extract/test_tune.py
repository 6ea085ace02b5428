import json
import shutil

import pytest

from corpora.demo import write_demo_corpus
from corpora.errors import StsgError
from corpora.text import read_lines
from decoder_io.bleu import score
from decoder_io.export import Export
from decoder_io.model import Model
from decoder_io.tuning.settings import TuningSettings
from extract import Run, build_table, export_grammar
from extract.job import Extraction
from extract.settings import Settings, TableOptions
from extract.tune import tune

QUICK = TuningSettings(rounds=2, n_best=10)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Plain files: 60 lines of each dev and test file, and a GHKM run of the training pairs."""
    folder = tmp_path_factory.mktemp("tune")
    files = write_demo_corpus(folder / "demo", train=1500, held_out=60)
    extraction = Extraction(settings=Settings.of(method="ghkm"), table=None)
    extraction.run(files.trees, files.strings, files.links, folder / "run")
    for part in ("dev", "test"):
        for side in ("tree", "en", "xx"):
            lines = list(read_lines(next((folder / "demo").glob(f"{part}.{side}*"))))[:60]
            (folder / f"{part}.{side}").write_text("".join(f"{line}\n" for line in lines))
    return folder


@pytest.fixture(scope="module")
def model(corpus, stsg):
    """Tree-to-string, by the commands, with a language model file and two references."""
    stsg("lm", next((corpus / "demo").glob("train.xx*")), "--order", 3, "-o", corpus / "lm.gz")
    stsg(
        *("tune", corpus / "run", "--tree-side", "source", "--input", corpus / "dev.tree"),
        *("--reference", corpus / "dev.xx", corpus / "dev.xx", "--lm", corpus / "lm.gz"),
        *("--rounds", 2, "--weight", "glue=-3", "-o", corpus / "model"),
    )
    return corpus / "model"


def bleu(translations, reference):
    return score(list(translations), [list(read_lines(reference))]).bleu


def test_report_describes_the_stored_model(corpus, model):
    report = json.loads((model / "report.json").read_text())
    assert report["settings"]["lm_order"] == 3
    assert report["settings"]["start"]["glue"] == -3
    assert "nrefs:2" in report["signature"]
    translations = Model.load(model).translate(corpus / "dev.tree")
    assert bleu(translations, corpus / "dev.xx") == pytest.approx(report["bleu"])


def test_translate_gives_a_line_for_each_line(corpus, model, stsg):
    trees = list(read_lines(corpus / "test.tree"))
    text = "\r\n".join(["", "(())", *trees, "", "(S (NN <new>))"])
    lines = stsg("translate", model, stdin=text).stdout.split("\n")
    assert lines[:2] + lines[-3:] == ["", "", "", "<new>", ""]
    assert bleu(lines[2:-3], corpus / "test.xx") > 60

    output = stsg("translate", model, "--n-best", 3, "--derivation", stdin=text).stdout
    lists = list(map(json.loads, output.splitlines()))
    assert [entries[0]["translation"] for entries in lists] == lines[:-1]
    first, second, _ = lists[2]
    assert first["score"] >= second["score"]
    assert sum("source" in step for step in first["derivation"]) == first["features"]["rules"]


def test_string_to_tree_in_memory_equals_the_stored_model(corpus, tmp_path):
    source, reference = (list(read_lines(corpus / f"dev.{side}")) for side in ("xx", "en"))
    tuned = tune(corpus / "run", source, [reference], tmp_path / "model", tuning=QUICK).model
    translations = list(tuned.translate(corpus / "test.xx"))
    assert translations == list(Model.load(tmp_path / "model").translate(corpus / "test.xx"))
    assert bleu(translations, corpus / "test.en") > 50


@pytest.mark.parametrize(
    ("source", "reference", "options", "message"),
    [
        ("dev.tree", "dev.xx", {}, "--tree-side source"),
        ("dev.xx", "dev.en", {"table": TableOptions(tree_side="source")}, "dev.xx"),
        ("dev.xx", "run/run.json", {}, "run.json: expected sentences, but this is JSON"),
        ("dev.xx", "dev.en", {"lm": "lm.gz"}, "the other language"),
        ("dev.xx", "dev.en", {"weights": {"lmm": 1}}, "no feature 'lmm'"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(
    corpus, model, tmp_path, monkeypatch, source, reference, options, message
):
    monkeypatch.chdir(corpus)
    with pytest.raises(StsgError, match=message):
        tune("run", source, reference, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_blank_lines_at_the_end_of_a_file_are_no_sentences(corpus, stsg):
    source, reference = (list(read_lines(corpus / f"dev.{side}"))[:5] for side in ("xx", "en"))
    tuned = tune(corpus / "run", [*source, ""], [[*reference, "", ""]], tuning=TuningSettings(1))
    assert tuned.report["sentences"] == 5
    assert stsg("lm", stdin="a b\n\n\n").stdout == stsg("lm", stdin="a b").stdout


def test_nothing_is_overwritten_unasked(corpus, model, stsg):
    with pytest.raises(StsgError, match="already holds work"):
        tune(corpus / "run", corpus / "dev.xx", corpus / "dev.en", model)
    with pytest.raises(StsgError, match="another command's work"):
        tune(corpus / "run", corpus / "dev.xx", corpus / "dev.en", corpus / "run", overwrite=True)
    assert "--overwrite" in stsg("lm", "-o", corpus / "lm.gz", stdin="a", succeeds=False).stderr


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda b: b.replace(b'_version": 2', b'_version": 99'), "newer stsg"),
        ("model.json", lambda b: b.replace(b'"weights"', b'"weighs"'), "damaged"),
        ("grammar.npz", lambda b: b[:-100], "damaged"),
    ],
)
def test_unreadable_models_are_refused(model, tmp_path, name, change, message):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / name).write_bytes(change((copy / name).read_bytes()))
    with pytest.raises(StsgError, match=message):
        Model.load(copy)


def test_a_run_is_not_a_model(corpus):
    with pytest.raises(StsgError, match="`stsg tune` makes one"):
        Model.load(corpus / "run")


@pytest.fixture(scope="module")
def sampled(corpus):
    """A small run, whose own table is tree-to-string."""
    texts = [list(read_lines(corpus / f"demo/train.{x}.gz"))[:60] for x in ("tree", "xx", "align")]
    table = TableOptions("travatar", "source")
    Extraction(settings=Settings(sweeps=1), table=table, threads=1).run(*texts, corpus / "sampled")
    return corpus / "sampled"


def untuned(corpus, run, **options):
    files = corpus / "dev.tree", corpus / "dev.xx"
    return tune(run, *files, tuning=TuningSettings(rounds=0), threads=1, **options)


def test_the_direction_is_that_of_the_runs_own_table(corpus, sampled):
    assert untuned(corpus, sampled).model.grammar.tree_side == "source"
    with pytest.raises(StsgError, match="--tree-side source"):
        untuned(corpus, sampled, table=TableOptions(tree_side="target"))


def test_a_format_for_people_keeps_learned_and_the_pruning(corpus, sampled):
    usual, jsonl = (untuned(corpus, sampled, table=TableOptions(x)) for x in ("moses", "jsonl"))
    assert jsonl.report == usual.report
    assert "learned" in jsonl.model.weights
    assert jsonl.report["settings"]["max_translations"] == 20


def test_learned_is_fitted_once_for_a_run(corpus, sampled, tmp_path, monkeypatch):
    monkeypatch.delattr("extract.table.learning.learn_traits")
    export_grammar(sampled, tmp_path, TableOptions("moses", "source", compose=2), threads=1)
    assert "learned" in Export.load(tmp_path).features
    assert "learned" in untuned(corpus, sampled).model.weights


def test_a_table_in_memory_is_filtered_as_an_export_is(corpus, sampled, tmp_path):
    (tmp_path / "one").write_text(next(read_lines(corpus / "dev.xx")))
    options = TableOptions("cdec", filter=tmp_path / "one")
    report = export_grammar(sampled, tmp_path / "cdec", options, threads=1)
    assert len(build_table(Run.load(sampled), options)) == report["rules_written"]
    assert 0 < report["rules_written"] < report["rule_types"]
