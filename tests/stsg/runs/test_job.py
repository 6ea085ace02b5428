import json
import logging
import shutil
from pathlib import Path

import pytest

from corpora.errors import StsgError
from stsg.runs.files import Format, write_lines
from stsg.runs.job import open_job, read_report

KIND = Format("stsg-test", 1)


def run(path, settings=None, inputs=None, results=None, fails=False, **options):
    settings = settings or {"sweeps": 2, "seed": 1}
    with open_job(path, KIND, **options) as job:
        job.begin(settings, inputs or {"a": "1"}, may_grow=["sweeps"])
        state = job.keep("state")
        before = state.read_text() if state.exists() else ""
        write_lines(state, [f"{before}{settings['sweeps']}"])
        for name, text in (results or {"table": "one"}).items():
            (job.results / name).parent.mkdir(exist_ok=True)
            (job.results / name).write_text(text)
        if fails:
            raise KeyboardInterrupt
        return job.finish({"done": True})


def texts(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".json")
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def test_work_is_replaced_only_when_asked(tmp_path):
    assert run(tmp_path, results={"table": "one", "part/old": ""}) == read_report(tmp_path, KIND)
    with pytest.raises(StsgError, match="--overwrite"):
        run(tmp_path)
    run(tmp_path, results={"table": "two"}, overwrite=True)
    assert texts(tmp_path) == {"state": "2\n", "table": "two"}
    assert not (tmp_path / "part").exists()


@pytest.mark.parametrize("option", ["overwrite", "resume"])
def test_the_users_files_and_edits_stay(tmp_path, option):
    run(tmp_path, results={"part/config": "ours", "part/table": "one"})
    for name in ("part/config", "part/lm.arpa", "glue"):
        (tmp_path / name).write_text("mine")
    run(tmp_path, results={"part/config": "new", "glue": "new"}, **{option: True})
    found = texts(tmp_path)
    assert [name for name in sorted(found) if found[name] == "mine"] == [
        "glue.1",
        "part/config.1",
        "part/lm.arpa",
    ]
    assert found["glue"] == found["part/config"] == "new"
    assert "part/table" not in found


@pytest.mark.parametrize(("option", "state"), [("overwrite", "3\n\n3\n"), ("resume", "2\n3\n3\n")])
def test_an_interrupted_replacement_leaves_the_old_and_can_go_on(tmp_path, option, state):
    report, longer = run(tmp_path), {"sweeps": 3, "seed": 1}
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, longer, results={"table": "two"}, fails=True, **{option: True})
    assert read_report(tmp_path) == report
    assert texts(tmp_path).items() >= {"state": "2\n", "table": "one"}.items()
    run(tmp_path, longer, results={"table": "two"}, resume=True)
    found = texts(tmp_path)
    assert found.pop("state").split() == state.split()
    assert found == {"table": "two"}


def test_a_swap_cut_short_at_any_step_is_completed(tmp_path, monkeypatch):
    replace, unlink = Path.replace, Path.unlink

    class Killed(BaseException):
        pass

    def counted(method):
        def call(*arguments, **options):
            nonlocal steps
            steps -= 1
            if steps < 0 and arguments[0].name != ".lock":
                raise Killed
            return method(*arguments, **options)

        return call

    outcomes = set()
    for allowed in range(20):
        folder, steps = tmp_path / str(allowed), allowed
        run(folder, results={"a": "old", "b": "old"})
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", counted(replace))
            patch.setattr(Path, "unlink", counted(unlink))
            try:
                run(folder, results={"a": "new", "b": "new"}, overwrite=True)
            except Killed:
                outcomes.add("killed")
        with open_job(folder, KIND, overwrite=True):
            pass
        assert read_report(folder)["done"]
        outcomes.add((folder / "a").read_text() + (folder / "b").read_text())
    assert outcomes == {"killed", "oldold", "newnew"}


def test_a_first_attempt_that_kept_nothing_leaves_nothing(tmp_path):
    def fail():
        with open_job(tmp_path / "out", KIND) as job:
            job.begin({}, {})
            (job.results / "table").write_text("half")
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="space"):
        fail()
    assert not list(tmp_path.iterdir())


def test_inputs_are_spared(tmp_path):
    folder = tmp_path / "out"
    run(folder)
    (tmp_path / "link").symlink_to(folder / "table")
    for source in (folder / "table", tmp_path / "link", folder):
        with pytest.raises(StsgError, match="would replace the input"):
            run(folder, overwrite=True, reads=[source])
    (folder / "mine").write_text("")
    run(folder, overwrite=True, reads=[folder / "mine", ["in memory"], None])


@pytest.mark.parametrize("text", ["{}", "[]"])
@pytest.mark.parametrize("name", ["thesis.tex", "run.json"])
def test_a_foreign_folder_is_never_used(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(StsgError, match="did not write"):
        run(tmp_path, overwrite=True)
    assert (tmp_path / name).read_text() == text


def test_another_commands_work_is_never_replaced(tmp_path):
    run(tmp_path)
    with (
        pytest.raises(StsgError, match="another command's work"),
        open_job(tmp_path, Format("stsg-other", 1), overwrite=True),
    ):
        pass


def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path):
    folder = tmp_path / "out"
    run(folder)
    (tmp_path / "thesis").write_text("")
    manifest = json.loads((folder / "run.json").read_text())
    manifest |= {"kept": ["../thesis", str(tmp_path / "thesis")], "results": {"../thesis": "0-0"}}
    (folder / "run.json").write_text(json.dumps(manifest))
    run(folder, overwrite=True)
    assert (tmp_path / "thesis").exists()


def test_a_second_claim_is_refused(tmp_path):
    with open_job(tmp_path, KIND), pytest.raises(StsgError, match="another process"):
        run(tmp_path, resume=True)


def test_resuming_names_what_changed(tmp_path):
    run(tmp_path)
    with pytest.raises(StsgError, match=r"a input has changed.*--sweeps was 2.*--seed was 1"):
        run(tmp_path, {"sweeps": 1, "seed": 2}, {"a": "2"}, resume=True)
    assert run(tmp_path, {"sweeps": 3, "seed": 1}, resume=True)["settings"]["sweeps"] == 3


def test_warnings_are_in_the_report():
    with open_job(None, KIND) as job:
        job.begin({}, {})
        logging.getLogger("corpora.any").warning("%d odd lines", 3)
        assert job.finish({})["warnings"] == ["3 odd lines"]


def test_the_unfinished_work_of_an_inner_job_outlives_the_outer(tmp_path):
    def outer(sweeps, fails=False):
        with open_job(tmp_path, KIND, resume=True) as job:
            job.begin({}, {})
            run(job.keep("inner"), {"sweeps": sweeps}, fails=fails, resume=True)
            job.finish({})

    outer(2)
    with pytest.raises(KeyboardInterrupt):
        outer(3, fails=True)
    outer(4)
    assert (tmp_path / "inner/state").read_text().split() == ["2", "3", "4"]


@pytest.mark.parametrize("keeps", [False, True])
def test_a_killed_job_leaves_nothing_in_the_way(tmp_path, keeps):
    with open_job(tmp_path / "live", KIND) as job:
        job.begin({}, {})
        (job.results / "half").write_text("")
        if keeps:
            write_lines(job.keep("state"), [])
        killed = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    run(killed, overwrite=keeps)
    assert texts(killed) == {"state": "2\n", "table": "one"}


def test_a_first_result_that_is_stopped_on_its_way_in_can_be_made_again(tmp_path, monkeypatch):
    def move_one(source, folder):
        (source / "table").replace(folder / "table")
        raise KeyboardInterrupt

    def export():
        with open_job(tmp_path, KIND) as job:
            job.begin({}, {})
            (job.results / "table").write_text("one")
            job.finish({})

    with monkeypatch.context() as patch:
        patch.setattr("stsg.runs.ownership.move_files", move_one)
        with pytest.raises(KeyboardInterrupt):
            export()
    export()
    assert texts(tmp_path) == {"table": "one"}
