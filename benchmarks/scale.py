"""Time and memory on large corpora. Each folder holds train.tree, train.align and the strings."""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

from benchmarks.kills import outcome
from benchmarks.measure import STSG, Cost, measure
from benchmarks.peers import PlainCorpus
from corpora import read_bitext, read_lines
from corpora.binarize import binarize
from extract.cluster import Cluster, connect
from extract.sampling import Chain, new_sampler
from extract.settings import Preset, Settings
from stsg.runs.job import read_report
from stsg.synchronous.sampler import Sampler


def extracted(options: argparse.Namespace, output: Path, *rest: object) -> Cost:
    files = PlainCorpus.at(options.corpora[0])
    if not options.align:
        return files.extract(output, *rest)
    return measure(
        [STSG, "extract", "--trees", files.trees, "--strings", files.strings, "-o", output, *rest]
    )


def local_cluster(workers: int) -> LocalCluster:
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, **on_loopback)


def client_share(options: argparse.Namespace, rest: list[str]) -> None:
    """Who spends the CPU time of one `stsg extract` on two workers, and is its result the same?"""
    with tempfile.TemporaryDirectory(dir=options.work) as folder:
        there, here = Path(folder, "cluster"), Path(folder, "local")
        with local_cluster(2) as cluster, Client(cluster) as watcher:

            def seconds() -> NDArray[np.float64]:
                return np.array([time.process_time(), sum(watcher.run(time.process_time).values())])

            before = seconds()
            client = extracted(options, there, "--scheduler", cluster.scheduler_address, *rest)
            scheduler, workers = seconds() - before
        share = client.cpu_seconds / (client.cpu_seconds + scheduler + workers)
        print(
            f"CPU s: client {client.cpu_seconds:.1f} ({share:.1%}), "
            f"scheduler {scheduler:.1f}, workers {workers:.1f}"
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"peak MiB: client {client.peak_mib:,.0f}, scheduler {peak:,.0f}")
        local = extracted(options, here, "--threads", 2, *rest)
        first, second = outcome(there), outcome(here)
        differing = {name for name in first | second if first.get(name) != second.get(name)}
        print(f"on two threads: {local.cpu_seconds:.1f}; files that differ: {sorted(differing)}")


def whole_run(options: argparse.Namespace, rest: list[str]) -> None:
    """One `stsg extract`, with any further options."""
    with tempfile.TemporaryDirectory(dir=options.work) as folder:
        cost = extracted(options, Path(folder), *rest)
        report = read_report(folder)
    print(
        f"{report['pairs_used']:,} pairs, {len(report['sweeps'])} sweeps, "
        f"{report['rule_types']:,} rules: {cost.wall_seconds:,.0f} s, "
        f"{cost.cpu_seconds:,.0f} CPU s, peak {cost.peak_mib:,.0f} MiB"
    )


def sampler_for(
    folder: Path, preset: Preset, shards: int, cluster: Cluster | None = None
) -> Sampler:
    files, settings = PlainCorpus.at(folder), Settings.of(preset)
    bitext = read_bitext(files.trees, files.strings, files.links).bitext
    bitext = replace(bitext, trees=binarize(bitext.trees, settings.binarize))
    sampler = new_sampler(bitext, settings, Chain.start(bitext, settings), shards, cluster)
    assert isinstance(sampler, Sampler)
    return sampler


def timed_in_turn(samplers: list[Sampler], sweeps: int) -> NDArray[np.float64]:
    """Seconds by sampler and sweep. They take turns, so that the host's load affects all alike."""
    seconds = np.zeros((len(samplers), sweeps))
    for sweep, (number, sampler) in product(range(sweeps), enumerate(samplers)):
        started = time.perf_counter()
        sampler.sweep(sweep + 1)
        sampler.log_prob()
        seconds[number, sweep] = time.perf_counter() - started
    return seconds


def ratios(above: NDArray[np.float64], below: NDArray[np.float64]) -> str:
    each = above / below
    return f"{np.median(each):.2f} ({each.min():.2f} to {each.max():.2f})"


def threads(options: argparse.Namespace, _rest: list[str]) -> None:
    """A sweep's cost for each pair on a small and a large corpus, and two threads against one."""
    small, large = options.corpora
    samplers = [
        sampler_for(folder, options.preset, count)
        for folder, count in ((small, 1), (large, 1), (large, 2))
    ]
    few, many = (len(list(read_lines(PlainCorpus.at(each).links))) for each in (small, large))
    on_small, one, two = timed_in_turn(samplers, options.sweeps)
    for pairs, seconds in ((few, np.median(on_small)), (many, np.median(one))):
        print(f"{pairs:,} pairs: {seconds:.2f} s, {seconds / pairs * 1e6:.1f} µs a pair")
    print(f"a pair costs {ratios(one / many, on_small / few)} times as much in the larger")
    print(f"two threads: {np.median(two):.2f} s, {ratios(one, two)} times as fast")


def workers(options: argparse.Namespace, _rest: list[str]) -> None:
    """A sweep on two worker processes against one of them, on loopback."""
    with local_cluster(2) as local, connect(local.scheduler_address) as cluster:
        samplers = [sampler_for(options.corpora[0], options.preset, n, cluster) for n in (1, 2)]
        one, two = timed_in_turn(samplers, options.sweeps)
    print(f"one worker: {np.median(one):.2f} s a sweep; two: {np.median(two):.2f} s")
    print(f"two are {ratios(one, two)} times as fast")
    print(f"they exchanged {samplers[1].bytes_exchanged:,} bytes in the last sweep")


def main() -> None:
    measures: dict[str, Callable[..., None]] = {
        "run": whole_run,
        "client": client_share,
        "threads": threads,
        "workers": workers,
    }
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="measure", required=True)
    for name, work in measures.items():
        command = commands.add_parser(name, help=work.__doc__, allow_abbrev=False)
        command.add_argument("corpora", type=Path, nargs=2 if work is threads else 1)
        if work in (whole_run, client_share):
            command.add_argument("--align", action="store_true", help="leave out the given links")
            command.add_argument("--work", type=Path, help="a folder with room for the run")
        else:
            command.add_argument("--preset", default="default")
            command.add_argument("--sweeps", type=int, default=5)
    options, rest = parser.parse_known_args()
    if rest and options.measure not in ("run", "client"):
        parser.error(f"unknown options: {' '.join(rest)}")
    measures[options.measure](options, rest)


if __name__ == "__main__":
    main()
