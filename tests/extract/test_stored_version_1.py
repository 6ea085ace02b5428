"""What release 0.2.0 stored of a generated corpus: runs stopped after sweep 3, and a comparison."""

import json
import shutil
from pathlib import Path

import pytest

import extract
from extract import CompareSettings, Settings, TableOptions, TuningSettings

STORED = Path(__file__).with_name("stored_version_1")
CORPUS = STORED / "corpus"


@pytest.mark.parametrize(("name", "links"), [("linked", CORPUS / "train.align"), ("aligned", None)])
def test_an_interrupted_run_ends_as_it_would_have(tmp_path, name, links):
    folder = shutil.copytree(STORED / name, tmp_path / "run")
    options = {"settings": Settings(sweeps=4, samples=2), "table": TableOptions("text", compose=1)}
    texts = CORPUS / "train.tree", CORPUS / "train.xx"
    run = extract.extract_grammar(*texts, links, folder, resume=True, **options)
    assert run.report["resumed_from_sweep"] == 2
    expected = (STORED / f"{name}-refined-links.txt").read_text()
    assert (folder / "refined-links.txt").read_text() == expected
    assert len(extract.build_table(extract.Run.load(folder))) > 0


def test_a_comparison_keeps_its_runs_and_gains_models(tmp_path):
    folder, stages = shutil.copytree(STORED / "comparison", tmp_path / "out"), []
    before = json.loads((folder / "report.json").read_text())["systems"]
    (folder / "translations/notes.md").write_text("mine")
    settings = CompareSettings(
        ["ghkm", "default:sweeps=2"], tree_side="source", tuning=TuningSettings(1, 5)
    )
    report = extract.compare_systems(
        CORPUS, folder, settings, page=False, progress=lambda stage, *_: stages.append(stage)
    )
    assert [each["run"] for each in report["systems"]] == [each["run"] for each in before]
    assert not [stage for stage in stages if stage.endswith("sampling")]
    assert "ghkm: translating test" in stages  # the tuner and the decoder have changed since
    for system in report["systems"]:
        lines = extract.Model.load(folder / system["model"]).translate(CORPUS / "test.tree")
        assert list(lines) == (folder / system["hypotheses"]).read_text().splitlines()
    assert sorted(path.name for path in (folder / "translations").iterdir()) == [
        "1-ghkm.txt",
        "2-default-sweeps-2.txt",
        "notes.md",
    ]


def test_overwriting_an_old_run_removes_its_files_and_no_others(tmp_path):
    folder = shutil.copytree(STORED.with_name("run_version_1"), tmp_path / "run")
    for name in ("lm.arpa", "checkpoints/notes"):
        (folder / name).write_text("mine")
    files = (CORPUS / f"train.{suffix}" for suffix in ("tree", "xx", "align"))
    ghkm = Settings(method="ghkm")
    extract.extract_grammar(*files, folder, settings=ghkm, table=None, overwrite=True)
    assert {path.name for path in folder.rglob("*") if path.is_file()} == {
        *("lm.arpa", "notes"),
        *("corpus.npz", "recipe.json", "run.json", "report.json"),
    }
