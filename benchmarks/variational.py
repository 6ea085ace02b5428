"""Variational inference on the Brent corpus, and dependency induction on treebanks.

    python -m benchmarks.variational accuracy BRENT
    python -m benchmarks.variational speed BRENT --py-cfg PROGRAM
    python -m benchmarks.variational dependencies TRAIN [TEST ..]

BRENT holds br-phono.txt, br-phono.yld and the grammars.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.adaptor_speed import run_py_cfg
from benchmarks.measure import STSG, measure
from stsg.adaptor import InputOptions, VariationalSettings, fit_variational, score
from stsg.adaptor.variational.model import VariationalModel
from stsg.dmv import DmvSettings, induce
from stsg.dmv.scoring import interval, tallies, with_baselines
from stsg.dmv.treebank import Treebank, read_treebank
from stsg.runs.threads import ThreadPool

GRAMMARS = ("unigram", "colloc", "colloc3-syll")
PY_CFG_SWEEPS = 50
REPEATS = 3


def accuracy(arguments: argparse.Namespace) -> None:
    gold, corpus = (arguments.data / f"br-phono.{kind}" for kind in ("txt", "yld"))
    options = InputOptions(segment=("Word",))
    settings = VariationalSettings(seed=arguments.seed, choice_rounds=arguments.choice_rounds)
    print("grammar | token F1: MBR | Viterbi | iterations | least gain of the bound | CPU s")
    for name in arguments.grammars or GRAMMARS:
        started = time.process_time()
        run = fit_variational(
            arguments.data / f"{name}.lt", corpus, settings=settings, options=options
        )
        seconds = time.process_time() - started
        viterbi = VariationalModel(run.model.posterior, options, "viterbi").parse(
            corpus, trees=False
        )
        found = run.segmentation or [], [" ".join(each.segments) for each in viterbi]
        gain = min(after["log_prob"] - before["log_prob"] for before, after in pairwise(run.sweeps))
        scores = (f"{score(gold, each).token.f1:.3f}" for each in found)
        print(
            name, *scores, len(run.sweeps), f"{gain:.2g}", f"{seconds:.0f}", sep=" | ", flush=True
        )


def _timed(job: list[object], threads: int) -> tuple[float, float, float]:
    """The seconds of the whole command and of its median iteration, and its MiB."""
    with tempfile.TemporaryDirectory() as run:
        cost = measure([*job, "--threads", threads, "-o", run])
        sweeps = json.loads(Path(run, "report.json").read_text())["sweeps"]
    return cost.wall_seconds, median(each["seconds"] for each in sweeps), cost.peak_mib


def speed(arguments: argparse.Namespace) -> None:
    """py-cfg's time is 50 times the mean of those of its --sweeps that follow the first."""
    corpus = arguments.data / "br-phono.yld"
    print("grammar | threads | whole run s | MiB | iteration ms")
    for name in arguments.grammars or GRAMMARS[:1]:
        grammar = arguments.data / f"{name}.lt"
        job = [STSG, "adaptor", "variational", grammar, corpus, "--segment", "Word"]
        rounds = [[_timed(job, threads) for threads in (1, 2)] for _ in range(REPEATS)]
        times = []
        for threads, runs in enumerate(zip(*rounds, strict=True), 1):
            whole, iteration, mib = map(median, zip(*runs, strict=True))
            times.append((whole, iteration))
            print(f"{name} | {threads} | {whole:.1f} | {mib:.0f} | {1000 * iteration:.1f}")
        whole, iteration = (one / two for one, two in zip(*times, strict=True))
        print(f"{name} | ratio | {whole:.2f} | | {iteration:.2f}", flush=True)
        if arguments.py_cfg:
            sweep = run_py_cfg(arguments.py_cfg, grammar, corpus, "batch", arguments.sweeps).seconds
            print(
                f"{PY_CFG_SWEEPS} sweeps of py-cfg: {PY_CFG_SWEEPS * sweep:.0f} s; "
                f"a whole run on one thread takes as long as {times[0][0] / sweep:.1f}"
            )


def dependencies(arguments: argparse.Namespace) -> None:
    """Directed accuracy with its 95% interval, then undirected accuracy."""
    settings = DmvSettings()
    models = {
        kind: induce(arguments.data, [], settings=replace(settings, model=kind)).model
        for kind in ("em", "dirichlet", "adaptor")
    }
    for path in arguments.tests or [arguments.data]:
        short = read_treebank(path, settings, "utf-8").short(settings.max_length)
        gold = [sentence.gold_heads() for sentence in short]
        print(f"{path.name}: {len(short):,} sentences")
        for decode in ("viterbi", "mbr"):
            hits = {}
            for kind, model in models.items():
                with ThreadPool() as pool:
                    parses = model.parse_treebank(Treebank(short, path.name), decode, pool)
                found = [parse.word_heads for parse in parses]
                words, hits[kind], _ = tallies(gold, found).T
                scores = with_baselines(gold, found)
                directed, undirected, (low, high) = scores.pop("model")
                print(
                    f"{kind}, {decode} | {directed:.3f} ({low:.3f}, {high:.3f}) | {undirected:.3f}"
                )
            gains = hits["adaptor"] - hits["dirichlet"]
            low, high = interval(gains, words)
            print(f"gain, {decode} | {gains.sum() / words.sum():+.3f} ({low:+.3f}, {high:+.3f})")
        for name, each in scores.items():
            print(f"{name} | {each.directed:.3f} | {each.undirected:.3f}", flush=True)


def main() -> None:
    jobs = {job.__name__: job for job in (accuracy, speed, dependencies)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("data", type=Path)
    parser.add_argument("tests", type=Path, nargs="*")
    parser.add_argument("--py-cfg", type=Path, help="the built program")
    parser.add_argument("--sweeps", type=int, default=PY_CFG_SWEEPS + 1, help="of py-cfg")
    parser.add_argument("--grammars", nargs="+", choices=GRAMMARS)
    parser.add_argument("--seed", type=int, default=VariationalSettings.seed)
    parser.add_argument("--choice-rounds", type=int, default=VariationalSettings.choice_rounds)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()
