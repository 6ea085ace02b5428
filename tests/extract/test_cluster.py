"""Against a real scheduler and worker processes, on loopback."""

import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks.kills import outcome
from corpora import StsgError, read_sentences, to_tokens, write_demo_corpus
from corpora.raw.settings import RawSettings
from extract.cluster import connection, shards
from extract.cluster.mail import Mailbox
from extract.job import extract_from_text, extract_grammar
from extract.settings import Settings
from extract.table import counting, memory

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
dumps = pytest.importorskip("cloudpickle").dumps


def result(folder):
    return outcome(folder) | {"run.json": "names the scheduler"}


def start_cluster(workers, **options):
    options |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **options)


@pytest.fixture(scope="module")
def cluster():
    with start_cluster(2) as started:
        yield started


@pytest.fixture(scope="module")
def extract(tmp_path_factory):
    corpus = write_demo_corpus(tmp_path_factory.mktemp("corpus"), train=200, held_out=0)
    inputs = corpus.trees, corpus.strings, corpus.links
    return partial(extract_grammar, *inputs, settings=Settings(sweeps=3), checkpoint_every=1)


@pytest.fixture(scope="module")
def local(extract, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    extract(folder, threads=2)
    return result(folder)


@pytest.fixture(autouse=True)
def several_parts(monkeypatch):
    plan = memory.Plan(1, 2500, in_memory=0, spare=1 << 30)
    monkeypatch.setattr(counting, "plan_counting", lambda *_, **__: plan)


def test_the_ways_of_a_large_corpus_give_the_same_too(in_process, extract, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_NODES_AT_ONCE", 7)
    for name, value in {
        "_MOST_NODES_AT_RANDOM": 0,
        "_PAIRS_IN_A_RUN": 6,
        "_FEWEST_BLOCKS": 2,
    }.items():
        monkeypatch.setattr(f"stsg.synchronous.shards.{name}", value)
    extract(tmp_path / "remote", scheduler=in_process.scheduler.address, threads=5)
    extract(tmp_path / "local", threads=5)
    assert result(tmp_path / "remote") == result(tmp_path / "local")


def test_two_workers_give_what_two_threads_give(cluster, extract, local, tmp_path):
    report = extract(tmp_path, scheduler=cluster.scheduler_address).report
    assert result(tmp_path) == local
    assert all(sweep["bytes_exchanged"] > 0 for sweep in report["sweeps"])


STEPS = [
    "corpora.raw.language.Language.learn",
    "corpora.raw.language.Language.tokenize",
    "corpora.raw.parsers.subprocess.run",
    "stsg.alignment.expectation.link_posteriors",
    "extract.table.learning._translate",
    "extract.table.spelling.RuleSpeller",
    "extract.exporting.encode_part",
]


@pytest.mark.parametrize("parser", ["none", r"command:sed 's/[^ ]\+/(W &)/g; s/.*/(S &)/'"])
def test_every_step_from_raw_text_runs_on_the_workers(cluster, tmp_path, monkeypatch, parser):
    corpus = write_demo_corpus(tmp_path / "corpus", train=60, held_out=0)
    sides = [read_sentences(each) for each in (corpus.trees, corpus.strings)]
    texts = [[" ".join(to_tokens(side, at)) for at in range(len(side))] for side in sides]
    raw = RawSettings("en", "fr", parser=parser, parser_lang=None if parser == "none" else "en")
    extract = partial(extract_from_text, *texts, raw=raw, settings=Settings(sweeps=2), threads=2)
    assert extract(tmp_path / "local").report["settings"]["learn"]

    monkeypatch.setattr("corpora.raw.parsers.CommandParser.try_on", lambda *_: None)
    for step in STEPS:  # only in this process
        monkeypatch.setattr(step, lambda *_, step=step, **__: pytest.fail(f"{step} ran here"))
    extract(tmp_path / "remote", scheduler=cluster.scheduler_address)
    assert result(tmp_path / "remote") == result(tmp_path / "local")


@pytest.mark.parametrize(
    ("moment", "choose"),
    [
        (("Sampling", 1), min),
        (("Sampling", 1), max),
        (("Counting rules", 2), min),
        (("Merging counts", 3), min),
    ],
)
def test_a_killed_worker_changes_nothing(
    cluster, extract, local, tmp_path, moment, choose, caplog, capfd
):
    with distributed.Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        victims = [choose(client.run(os.getpid).items())[1]]

    def kill(stage, done, *_):
        if (stage, done) == moment and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    extract(tmp_path, scheduler=cluster.scheduler_address, threads=2, progress=kill)
    assert not victims
    # The scheduler, which shares this process, may note that it wrote to the dead worker.
    assert not [each for each in caplog.records if each.exc_info and each.levelno > logging.INFO]
    assert "Traceback" not in capfd.readouterr().err
    assert result(tmp_path) == local


def test_the_scheduler_keeps_no_shared_value_and_a_lost_one_is_sent_again(cluster):
    def kept(dask_scheduler):
        return sum(len(dumps(task.run_spec)) for task in dask_scheduler.tasks.values())

    with (
        distributed.Client(cluster, set_as_default=False) as client,
        connection.connect(cluster.scheduler_address) as workers,
    ):
        client.wait_for_workers(2)
        numbers = workers.share(np.copy, np.arange(1_000_000))
        assert workers.run(len, numbers) == 1_000_000
        assert client.run_on_scheduler(kept) < 100_000
        for pid in client.run(os.getpid).values():
            os.kill(pid, signal.SIGKILL)
        assert workers.run(np.max, numbers) == 999_999


def test_a_shared_value_that_cannot_be_sent_fails_its_calls(cluster):
    with connection.connect(cluster.scheduler_address) as workers, pytest.raises(TypeError):
        workers.run(repr, workers.share(list, (each for each in "ab")))


def pause(dask_worker):
    """What a worker does when it is short of memory."""
    dask_worker.status = distributed.Status.paused


@pytest.fixture
def in_process(monkeypatch):
    """A cluster of two, and a client of it. Nothing there resumes a worker that is paused."""
    monkeypatch.setattr(connection, "_SECONDS_PAUSED", 0.2)
    monkeypatch.setattr(connection, "_SECONDS_BETWEEN_CHECKS", 0.1)
    with (
        start_cluster(2, processes=False, protocol="tcp", memory_limit=0) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        yield client


def test_sampling_goes_on_without_a_paused_worker(in_process, extract, local, tmp_path):
    def pause_one(stage, done, *_):
        if (stage, done) == ("Sampling", 1):
            in_process.run(pause, workers=[min(in_process.nthreads())])

    extract(tmp_path, scheduler=in_process.scheduler.address, progress=pause_one)
    assert result(tmp_path) == local


def test_a_job_whose_workers_all_pause_fails_with_the_cause(in_process, extract, tmp_path):
    def pause_all(stage, done, *_):
        if (stage, done) == ("Sampling", 1):
            in_process.run(pause)

    with pytest.raises(StsgError, match=r"paused .* for lack of memory.*--resume"):
        extract(tmp_path, scheduler=in_process.scheduler.address, progress=pause_all)


def test_a_task_that_waits_on_a_paused_worker_fails_with_the_cause(in_process):
    def pause_own_worker():
        worker = distributed.get_worker()
        worker.loop.add_callback(pause, worker)
        distributed.Event("given up").wait(30)

    with connection.connect(in_process.scheduler.address) as cluster:
        tasks = [cluster.submit(task, on=cluster.workers()[0]) for task in (pause_own_worker, int)]
        with pytest.raises(StsgError, match="for lack of memory"):
            cluster.gather(tasks)
    distributed.Event("given up", in_process).set()


def converse(mailbox, addresses, number, fails=False):
    with mailbox.open_to(addresses) as swap:
        heard = swap([bytes([number, to]) for to in range(len(addresses))])
        if fails:
            raise MemoryError
        return heard, swap(heard)
    return "gave up"


@pytest.fixture
def correspondents(in_process):
    """More of them than the workers have threads. Gives a function that starts one."""
    workers = sorted(in_process.nthreads()) * 2
    boxes = [in_process.submit(Mailbox, k, workers=[on]) for k, on in enumerate(workers)]
    addresses = in_process.gather([in_process.submit(getattr, each, "address") for each in boxes])
    return lambda k, **options: in_process.submit(
        converse, boxes[k], addresses, k, workers=[workers[k]], **options
    )


def test_mail_arrives_round_by_round(correspondents):
    for k, task in enumerate([correspondents(k) for k in range(4)]):
        first, returned = task.result()
        assert first == [bytes([sender, k]) for sender in range(4)]
        assert returned == [bytes([k, to]) for to in range(4)]


def test_nobody_waits_for_the_mail_of_a_task_that_failed(correspondents):
    failing, *others = [correspondents(k, fails=k == 0) for k in range(4)]
    assert [task.result(30) for task in others] == ["gave up"] * 3
    assert isinstance(failing.exception(), MemoryError)


def test_nobody_waits_for_the_mail_of_a_task_that_was_cancelled(correspondents, in_process):
    cancelled, waiting = correspondents(0), correspondents(1)
    while not all(in_process.run(lambda dask_worker: len(dask_worker.state.long_running)).values()):
        time.sleep(0.01)
    cancelled.cancel()
    assert waiting.result(30) == "gave up"


def test_a_late_worker_of_another_version_is_refused(in_process, extract, tmp_path, monkeypatch):
    def join(stage, done, *_):
        if (stage, done) == ("Sampling", 1):
            monkeypatch.setattr(connection, "_installed_version", lambda: "0.0.1")
            in_process.cluster.scale(3)
            in_process.wait_for_workers(3)

    with pytest.raises(StsgError, match=r"has stsg 0\.0\.1; install stsg"):
        extract(tmp_path, scheduler=in_process.scheduler.address, progress=join)


def test_the_manuals_dask_commands_serve_http_on_loopback_only():
    """`--no-dashboard` leaves an HTTP server, by default on every interface."""
    manual = (Path(__file__).parents[2] / "docs/scale.md").read_text().replace("\\\n", "")
    commands = re.findall(r"dask (?:worker|scheduler) .*", manual)
    assert len(commands) >= 4
    assert all("--dashboard-address 127.0.0.1:0" in command for command in commands)


def test_a_run_that_loses_its_scheduler_resumes_without_one(extract, local, tmp_path):
    with start_cluster(2, processes=False, protocol="tcp") as doomed:

        def close(stage, done, *_):
            if (stage, done) == ("Sampling", 2):
                doomed.close()

        with pytest.raises(StsgError, match=r"was lost.*--resume"):
            extract(tmp_path, scheduler=doomed.scheduler_address, progress=close)
    assert extract(tmp_path, resume=True).report["resumed_from_sweep"] == 2
    assert result(tmp_path) == local


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_comes_from_dasks_configuration(extract, local, tmp_path):
    key, cert = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", cert], check=True)
    tls = {role: {"key": key, "cert": cert} for role in ("scheduler", "worker", "client")}
    comm = {"require-encryption": True, "tls.ca-file": cert} | {
        f"tls.{role}.{name}": path for role, files in tls.items() for name, path in files.items()
    }
    configured = partial(dask.config.set, {f"distributed.comm.{k}": v for k, v in comm.items()})
    with configured():
        secure = start_cluster(2, processes=False, protocol="tls")
    with secure:
        with pytest.raises(StsgError, match="cannot reach a Dask scheduler at tls://"):
            extract(tmp_path / "run", scheduler=secure.scheduler_address)
        with configured():
            extract(tmp_path / "run", scheduler=secure.scheduler_address)
    assert result(tmp_path / "run") == local


@pytest.mark.parametrize("scheme", ["tcp", "tls", "unknown"])
def test_an_unreachable_scheduler_is_named_and_leaves_nothing(extract, tmp_path, scheme):
    before = set(threading.enumerate())
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{unserved.getsockname()[1]}"
        with pytest.raises(StsgError, match=f"cannot reach a Dask scheduler at {address}"):
            extract(tmp_path / "run", scheduler=address)
    assert not (tmp_path / "run").exists()
    assert "IO loop" not in {thread.name for thread in set(threading.enumerate()) - before}
