"""From files to a scored tree-to-string table: CPU time, memory and size, beside Travatar's."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.peers import PlainCorpus, travatar_pipeline
from corpora.text import read_lines
from stsg.runs.job import read_report

_TRAVATAR = ["--format", "travatar", "--tree-side", "source", "--threads", 1]  # as its own has
_RUNS = {
    "composed GHKM": ["--method", "ghkm", "--binarize", "right", "--compose", 4, *_TRAVATAR],
    "default, tree-to-string": _TRAVATAR,
    "that with --no-learn": [*_TRAVATAR, "--no-learn"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus folder")
    parser.add_argument("--travatar", type=Path, required=True, help="a built checkout")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        corpus = PlainCorpus.unpack(options.corpus, work)
        table, theirs = travatar_pipeline(options.travatar, corpus, work / "travatar")
        rows = {"Travatar": (theirs, sum(1 for _ in read_lines(table)))}
        for name, arguments in _RUNS.items():
            cost = corpus.extract(work / "run", *arguments)
            rows[name] = cost, read_report(work / "run")["rule_types"]
    print(f"{'':24} {'CPU s':>7} {'of Travatar':>12} {'peak MiB':>9} {'rules':>10}")
    for name, (cost, rules) in rows.items():
        share = cost.cpu_seconds / theirs.cpu_seconds
        print(f"{name:24} {cost.cpu_seconds:7.1f} {share:12.3f} {cost.peak_mib:9.0f} {rules:10,}")


if __name__ == "__main__":
    main()
