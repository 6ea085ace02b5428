"""The aligner's error rate against people's links, or its cost; with --thot, beside sil-thot's.

The folder of --gold has train and test as .tree.gz and .fr.gz, and test.links.gz: string index
first, with -P after a link that is only possible. Both parts are aligned together, and test is
scored. Settings are chosen on its odd pairs, counted from 1, so the even ones are the result.
"""

import argparse
import time
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from benchmarks.measure import STSG, measure
from corpora import Links, Sentences, read_lines, read_sentences
from corpora.arrays import links_from_pairs
from corpora.convert import to_link_pairs, to_tokens
from corpora.symmetrize import symmetrize_links
from extract import extract_grammar
from stsg.alignment import AlignmentSettings, align_words


def alignment_error_rate(found: Iterable[str], gold: Iterable[str]) -> float:
    """Och and Ney's measure, over lines of `i-j` and `i-j-P` links."""
    matches = total = 0
    for found_line, gold_line in zip(found, gold, strict=True):
        links = set(found_line.split())
        possible = {link.removesuffix("-P") for link in gold_line.split()}
        sure = possible & set(gold_line.split())
        matches += len(links & sure) + len(links & possible)
        total += len(links) + len(sure)
    return 1 - matches / total


def thot_links(source: Sentences, target: Sentences) -> Links:
    """sil-thot's port of eflomal, on lower-cased words in both directions, joined."""
    from thot.alignment import EflomalAlignmentModel

    def direction(given: Sentences, emitted: Sentences) -> list[list[tuple[int, int]]]:
        model = EflomalAlignmentModel()
        model.seed, model.deterministic, model.emit_training_alignments = 1, True, True
        for pair in range(len(given)):
            sides = ([word.lower() for word in to_tokens(x, pair)] for x in (given, emitted))
            model.add_sentence_pair(*sides)
        model.start_training()
        for _ in range(model.scheduled_iterations):
            model.train()
        model.end_training()
        rows = (model.get_training_alignment(pair)[1].to_list() for pair in range(len(given)))
        return [[(i - 1, j) for j, i in enumerate(row) if i] for row in rows]

    forward = direction(source, target)
    reverse = ([(i, j) for j, i in links] for links in direction(target, source))
    return symmetrize_links(*map(links_from_pairs, (forward, reverse)), "grow-diag-final-and")


def print_error_rates(folder: Path, thot: bool, refine: bool) -> None:
    trees, strings = (
        list(chain(*(read_lines(folder / f"{part}.{side}.gz") for part in ("test", "train"))))
        for side in ("tree", "fr")
    )
    gold = list(read_lines(folder / "test.links.gz"))

    def show(name: str, links: Links) -> None:
        pairs = (to_link_pairs(links, pair) for pair in range(len(gold)))
        found = [" ".join(f"{i}-{j}" for i, j in each) for each in pairs]
        odd, even = (alignment_error_rate(found[at::2], gold[at::2]) for at in (0, 1))
        both = alignment_error_rate(found, gold)
        print(f"{name:20} odd {odd:5.1%}, even {even:5.1%}, all {both:5.1%}")

    posteriors = align_words(strings, trees).posteriors
    for method in ("posterior", "grow-diag-final-and"):
        show(method, posteriors.links(AlignmentSettings(method)))
    if refine:
        show("after sampling", extract_grammar(trees, strings, threads=1).refined_links())
    if thot:
        show("sil-thot", thot_links(read_sentences(strings), read_sentences(trees)))


def print_costs(source: Path, target: Path, threads: int, thot: bool) -> None:
    cost = measure([STSG, "align", source, target, "--threads", threads])
    print(f"{cost.cpu_seconds:.1f} CPU s, {cost.wall_seconds:.1f} s, {cost.peak_mib:.0f} MiB")
    if thot:
        started = time.process_time()
        thot_links(read_sentences(source), read_sentences(target))
        theirs = time.process_time() - started
        print(f"sil-thot: {theirs:.1f} CPU s, {theirs / cost.cpu_seconds:.1f} times as many")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gold", type=Path, metavar="FOLDER")
    parser.add_argument("--refine", action="store_true", help="score the sampler's links too")
    parser.add_argument("--time", type=Path, nargs=2, metavar=("SOURCE", "TARGET"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--thot", action="store_true", help="needs the package sil-thot")
    arguments = parser.parse_args()
    if arguments.gold:
        print_error_rates(arguments.gold, arguments.thot, arguments.refine)
    if arguments.time:
        print_costs(*arguments.time, arguments.threads, arguments.thot)


if __name__ == "__main__":
    main()
