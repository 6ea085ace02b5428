"""`stsg lm` beside KenLM's lmplz on the same text: CPU time, memory and test perplexity."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import STSG, measure
from decoder_io.ngram.settings import DEFAULT_ORDER


def perplexity(arpa: Path, test: str) -> float:
    from corpora.reading import read_sentences
    from decoder_io.ngram.arpa import read_arpa

    return read_arpa(arpa).perplexity(read_sentences(test))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="tokenised text, not compressed")
    parser.add_argument("test", nargs="?")
    parser.add_argument("--lmplz", required=True, help="the program")
    parser.add_argument("--order", type=int, default=DEFAULT_ORDER)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = Path(folder, "lmplz"), Path(folder, "stsg")
        files = ["-T", folder, "--text", options.train, "--arpa", theirs]
        # A child's peak memory is at least its parent's, so nothing is loaded before these.
        costs = {
            theirs: measure([options.lmplz, "-o", options.order, "-S", "1G", *files]),
            ours: measure([STSG, "lm", options.train, "--order", options.order, "-o", ours]),
        }
        for arpa, cost in costs.items():
            quality = f", perplexity {perplexity(arpa, options.test):.4f}" if options.test else ""
            print(f"{arpa.name}: {cost.cpu_seconds:.1f} CPU s, {cost.peak_mib:.0f} MiB{quality}")


if __name__ == "__main__":
    main()
