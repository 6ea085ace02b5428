"""A stored JSON file that lacks a key gives a result or a message, whichever command reads it."""

import json
import shutil
from contextlib import suppress

import pytest

from corpora import StsgError, write_demo_corpus
from stsg_cli.commands import run

_TEXT = "--source raw/train.xx --target raw/train.en"
_TRAIN = f"train {_TEXT} --method ghkm --compose 1 --rounds 0 --threads 1 -o model"
_EXPORT = "export model --compose 1 --threads 1 -o moses --overwrite"
_TUNE = "tune model --input raw/dev.xx --reference raw/dev.en --compose 1 --rounds 0 -o tuned"
READERS = {
    "model/model.json": ["translate model --input raw/dev.xx --threads 1"],
    "model/recipe.json": ["translate model --input raw/dev.xx --threads 1"],
    "model/run.json": ["show model", f"{_TRAIN} --resume"],
    "model/run/run.json": ["show model", f"{_TRAIN} --resume"],
    "model/run/report.json": ["show model", _EXPORT, _TUNE],
    "moses/export.json": ["prepare moses raw/dev.xx"],
    "moses/vocabulary.json": ["prepare moses raw/dev.xx"],
    "moses/run.json": [_EXPORT],
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    write_demo_corpus(folder, train=11, held_out=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run(_TRAIN.split()) == run(_EXPORT.split()) == 0
    return folder


@pytest.mark.parametrize("name", READERS)
def test_a_missing_key_is_no_crash(stored, tmp_path, monkeypatch, name):
    content = json.loads((stored / name).read_text())
    for key in content:
        monkeypatch.chdir(copy := shutil.copytree(stored, tmp_path / key))
        (copy / name).write_text(json.dumps({k: x for k, x in content.items() if k != key}))
        for command in READERS[name]:
            with suppress(StsgError):
                assert run(command.split()) == 0
