"""Test BLEU after tuning from three different starting weights."""

import argparse
import random
from pathlib import Path

from corpora.direction import Direction
from corpora.options import CorpusOptions
from decoder_io.bleu import score
from extract.compare.data import Inputs
from extract.held_out import read_held_out
from extract.run import Run
from extract.settings import TableOptions
from extract.tune import tune


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus folder")
    parser.add_argument("run", type=Path, help="what `stsg extract` made of it")
    parser.add_argument("--tree-side", choices=["source", "target"], default="source")
    options = parser.parse_args()
    side, reading, run = options.tree_side, CorpusOptions(), Run.load(options.run)
    files = Inputs().filled_from(options.corpus, side, reading, None)
    test = read_held_out(
        "test", files.test_input, files.test_references, Direction.of(side), reading
    )
    rng, table, names = random.Random(0), TableOptions(tree_side=side), []
    starts = {"usual": None, "all 0.1": lambda: 0.1, "random in ±1": lambda: rng.uniform(-1, 1)}
    print(f"{'start':13} {'first round':>11} {'rounds':>7} {'dev':>6} {'test':>6} {'length':>7}")
    for title, draw in starts.items():
        start = {name: draw() for name in names}
        model, report = tune(run, files.dev_input, files.dev_references, table=table, weights=start)
        names = list(model.weights)
        result = score(list(model.translate(files.test_input)), test.reference_lines)
        print(
            f"{title:13} {report['rounds'][0]['bleu']:11.2f} {len(report['rounds']):7} "
            f"{report['bleu']:6.2f} {result.bleu:6.2f} {result.length_ratio:7.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
