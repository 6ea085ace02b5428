"""Every command that writes meets the same faults, and none of them may lose work."""

import errno
import gzip
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

import extract.compare.job
import extract.demo
from corpora import StsgError, write_demo_corpus
from stsg_cli.commands import all_commands, run

_PARSED = "--trees train.tree --strings train.xx --alignments train.align"
_QUICK = "--sweeps 2 --threads 1"
# For each command: its arguments, and the input among them that is put in the output's place.
COMMANDS = {
    "adaptor morphology": (f"letters --chains 1 {_QUICK}", "letters"),
    "adaptor sample": (f"unigram letters --characters --chains 1 {_QUICK}", "letters"),
    "adaptor variational": ("unigram letters --characters --iterations 1", "letters"),
    "align": ("train.en train.xx", "train.xx"),
    "compare": ("--corpus . --dev-reference dev.en --systems ghkm --rounds 0", "dev.en"),
    "demo": ("", None),
    "dmv": ("--train tags.conllu --model em --iterations 1", "tags.conllu"),
    "export": ("run --filter dev.xx", "dev.xx"),
    "extract": (f"{_PARSED} {_QUICK}", "train.xx"),
    "lm": ("train.xx", "train.xx"),
    "tag convert": ("pcfg", "pcfg"),
    "tag induce": ("train.tree", "train.tree"),
    "tag train": ("grammar.toml --sentences words --iterations 1", "grammar.toml"),
    "train": (f"--source train.xx --target train.en --no-learn --rounds 0 {_QUICK}", "train.en"),
    "tune": ("run --input dev.xx --reference dev.en --rounds 0", "dev.en"),
}
RERUN_UNASKED = ("compare", "demo")


def test_no_command_that_writes_is_left_out():
    assert list(COMMANDS) == [n for n, x in all_commands().items() if "output" in x.declarations]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_demo_corpus(folder / "packed", train=12, held_out=2)
    for path in (folder / "packed").glob("*.gz"):
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    (folder / "letters").write_text("thedog\nadog\n")
    (folder / "words").write_text("a\n")
    (folder / "pcfg").write_text("S -> 'a' [0.5] | 'b' [0.5]\n")
    rows = ["1\ta\t_\t_\tDT\t_\t2\tdet\t_\t_", "2\tdog\t_\t_\tNN\t_\t0\troot\t_\t_"]
    (folder / "tags.conllu").write_text("\n".join(rows) + "\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run(f"extract {_PARSED} --method ghkm -q -o run".split()) == 0
        assert run(["tag", "convert", "pcfg", "-o", "grammar.toml"]) == 0
    return folder


def contents(path):
    """Without the hidden folder of unfinished work."""
    paths = [path, *path.rglob("*")]
    return {x: x.read_bytes() for x in paths if x.is_file() and ".next" not in x.parts}


@contextmanager
def at_each_sync(action):
    """Every output is synced before it takes its name, so this is in the midst of writing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _descriptor: action())
        yield


@pytest.mark.parametrize("name", COMMANDS)
def test_no_fault_loses_work(inputs, tmp_path, monkeypatch, name):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    monkeypatch.setattr(
        extract.demo, "write_demo_corpus", partial(write_demo_corpus, train=12, held_out=2)
    )
    monkeypatch.setattr(extract.compare.job, "write_report_page", lambda path, *_: path.touch())
    arguments, source = COMMANDS[name]
    output, syncs = Path("out"), []

    def command(*options, arguments=arguments):
        assert run([*name.split(), *arguments.split(), "-o", "out", *options]) == 0

    def try_a_second():
        if not syncs:
            syncs.append("second")
            with pytest.raises(StsgError, match="another process"):
                command("--overwrite")
        syncs.append("first")

    with at_each_sync(try_a_second):
        command()
    if output.is_dir():
        for folder in [output, *(path for path in output.rglob("*") if path.is_dir())]:
            (folder / "lm.arpa").write_text("mine")
    finished = contents(output)
    mine = {path for path in finished if path.name == "lm.arpa"}

    if name not in RERUN_UNASKED:
        with pytest.raises(StsgError, match="--overwrite"):
            command()

    def fill_the_disk():
        raise OSError(errno.ENOSPC, "No space left on device")

    faults = {
        OSError: fill_the_disk,
        KeyboardInterrupt: partial(signal.raise_signal, signal.SIGINT),
    }
    for kind, fault in faults.items():
        left = iter(range((len(syncs) - 1) // 2))
        with (
            at_each_sync(lambda x=left, y=fault: next(x, None) is None and y()),
            pytest.raises(kind),
        ):
            command("--overwrite")
        assert contents(output) == finished

    if source:
        written = output if output.is_file() else output / "report.json"
        with pytest.raises(StsgError, match="would replace the input"):
            command("--overwrite", arguments=arguments.replace(source, str(written)))
        assert contents(output) == finished

    with at_each_sync(lambda: None):
        for options in [[]] * (name in RERUN_UNASKED) + [["--overwrite"]]:
            command(*options)
            assert contents(output).keys() == finished.keys()
            assert {path.read_text() for path in mine} <= {"mine"}
    assert not list(Path().rglob(".*"))


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_that_is_inside_a_kernel(sent):
    script = (
        "import hashlib, signal, stsg_cli.signals as s;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); s.stop_on_signals();"
        "print(flush=True); hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(sent)
            assert process.wait(30) == 128 + sent
        finally:
            process.kill()
