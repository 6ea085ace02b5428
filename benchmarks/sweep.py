"""A sweep beside worm's, on two threads beside one, or counted for several numbers of shards."""

import argparse
import math
import subprocess
import tempfile
import time
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from statistics import mean

import psutil

from benchmarks.peers import PlainCorpus, write_lines
from corpora.binarize import binarize
from corpora.reading import read_bitext
from extract.job import extract_grammar
from extract.sampling import Chain, new_sampler
from extract.settings import Settings
from stsg.synchronous import Pairs
from stsg.synchronous.link_counts import count_links


def our_sweeps(corpus: PlainCorpus, threads: int, sweeps: int, seed: int = 1) -> list[dict]:
    settings = Settings(binarize="none", sweeps=sweeps, seed=seed)
    inputs = corpus.trees, corpus.strings, corpus.links
    return extract_grammar(*inputs, settings=settings, threads=threads).report["sweeps"]


def worm_seconds(worm: Path, corpus: PlainCorpus, work: Path, sweeps: int) -> float:
    """With its own lexical base. Its first sweep also writes the grammar, so that is left out."""
    bitext = read_bitext(corpus.trees, corpus.strings, corpus.links).bitext
    counts = count_links(Pairs(bitext))
    for name, given in (("forward", counts.tree), ("reverse", counts.string)):
        probability = counts.together / given.links[given.linked]
        rows = zip(counts.tree.linked, counts.string.linked, probability, strict=True)
        lines = (
            f"{bitext.trees.words[e]} {bitext.strings.words[f]} {math.log(p)}" for e, f, p in rows
        )
        write_lines(work / name, lines)
    command = [
        *(worm / "build/sampler", "--trees", corpus.trees, "--strings", corpus.strings),
        *("--alignment", corpus.reversed_links, "--output", work / "worm", "--threads", 1),
        *("--forward-prob", work / "forward", "--reverse-prob", work / "reverse"),
        *("--iterations", sweeps, "--log_freq", sweeps),
    ]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as running:
        clock = psutil.Process(running.pid).cpu_times
        ends = [
            sum(clock()[:2])
            for _ in islice((line for line in running.stdout if "completed in" in line), sweeps)
        ]
        running.kill()  # it would go on to write its results
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def our_seconds(corpus: PlainCorpus, sweeps: int, seeds: int) -> float:
    """With α fitted and log P computed. As for worm, the first sweep is left out."""
    bitext, seconds = read_bitext(corpus.trees, corpus.strings, corpus.links).bitext, []
    for settings in (Settings(seed=seed) for seed in range(seeds)):
        sampler = new_sampler(bitext, settings, Chain.start(bitext, settings), 1)
        sampler.sweep(1)
        for number in range(2, sweeps + 1):
            started = time.process_time()
            sampler.sweep(number)
            sampler.log_prob()
            seconds.append(time.process_time() - started)
    return mean(seconds)


def count_shards(corpus: PlainCorpus, counts: list[int], sweeps: int, seeds: int) -> None:
    """The mean shard's and the busiest one's share of the last sweep, with the default settings."""
    bitext = read_bitext(corpus.trees, corpus.strings, corpus.links).bitext
    bitext = replace(bitext, trees=binarize(bitext.trees, Settings().binarize))
    for count, seed in product(counts, range(1, seeds + 1)):
        settings = Settings(seed=seed)
        sampler = new_sampler(bitext, settings, Chain.start(bitext, settings), count)
        shards = sampler.shards.members
        for number in range(1, sweeps + 1):
            before = [shard.work for shard in shards]
            sampler.sweep(number)
        columns = {
            "work": [shard.work - done for shard, done in zip(shards, before, strict=True)],
            "bytes sent and received": [each.bytes_sent + each.bytes_received for each in shards],
            "rules known": [shard.moves.restaurants.dish_count for shard in shards],
        }
        figures = (f"{name} {mean(x):,.0f} ({max(x):,})" for name, x in columns.items())
        print(f"{count} shards", *figures, f"log P {sampler.log_prob():,.0f}", sep="; ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus folder")
    parser.add_argument("--pairs", type=int, help="use only the first ones")
    parser.add_argument("--worm", type=Path, help="a built checkout; without it, compare threads")
    parser.add_argument("--shards", type=int, nargs="+", help="count their work and traffic")
    parser.add_argument("--sweeps", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=3, help="of stsg's runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpus = PlainCorpus.unpack(options.corpus, Path(folder), options.pairs)
        if options.shards:
            count_shards(corpus, options.shards, options.sweeps, options.seeds)
            return
        if options.worm:
            theirs = worm_seconds(options.worm, corpus, Path(folder), options.sweeps)
            ours = our_seconds(corpus, options.sweeps, options.seeds)
            print(f"CPU s a sweep: worm {theirs:.3f}, stsg {ours:.4f}, {theirs / ours:.0f} times")
            return
        seconds = {}
        for threads in (1, 2):
            runs = [our_sweeps(corpus, threads, options.sweeps, s) for s in range(options.seeds)]
            seconds[threads] = mean(sweep["seconds"] for run in runs for sweep in run)
            reached = ", ".join(f"{run[-1]['log_prob']:,.0f}" for run in runs)
            print(f"threads {threads}: {seconds[threads]:.3f} s a sweep; log P by seed {reached}")
        print(f"two threads are {seconds[1] / seconds[2]:.2f} times as fast")


if __name__ == "__main__":
    main()
