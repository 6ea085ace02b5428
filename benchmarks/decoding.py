"""BLEU, speed and memory beside Travatar (tree-to-string) or Moses (string-to-tree).

Both decoders get one system of a finished `stsg compare`: its table, filtered for the test input,
its language model and its weights. Each runs on one thread, once on the input and once on its first
line; the difference in CPU time is that of decoding.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measure import STSG, measure


def set_up(options: argparse.Namespace, work: Path) -> tuple[dict[str, list[object]], list[str]]:
    """Each decoder's command, to be run in the folder of its name, and the references."""
    from corpora.binarize import binarize
    from corpora.convert import to_penn
    from corpora.direction import Direction
    from corpora.options import CorpusOptions
    from decoder_io.decoder.grammar import Grammar
    from decoder_io.decoder.settings import SearchSettings
    from decoder_io.drivers.external import ExternalDecoder
    from decoder_io.drivers.programs import find_program
    from decoder_io.filtering import matching_rules
    from decoder_io.formats import get_format
    from decoder_io.model import Model
    from decoder_io.ngram.estimate import estimate
    from extract.compare.data import Inputs
    from extract.compare.job import COMPARISON
    from extract.held_out import read_held_out, sides
    from extract.run import Run
    from extract.settings import TableOptions
    from extract.table.building import build_table
    from stsg.runs.job import read_report

    report = read_report(options.comparison, COMPARISON)
    system = next(each for each in report["systems"] if each["name"] == options.system)
    side, reading, search = report["tree_side"], CorpusOptions(), SearchSettings()
    files = Inputs().filled_from(options.corpus, side, reading, None)
    test = read_held_out(
        "test",
        files.test_input,
        files.test_references,
        Direction.of(side),
        reading,
        options.sentences,
    )
    run = Run.load(options.comparison / system["run"])
    peer, source, lines = "moses", test.source, test.source_lines
    if side == "source":
        peer, source = "travatar", binarize(source, run.settings.binarize)
        lines = [to_penn(test.source, index) for index in range(len(source))]
    table = build_table(run, TableOptions(**system["table_options"]))
    if not options.unfiltered:
        table = table.select(matching_rules(table, source))
    lm, weights = estimate(sides(run.first_view().bitext, Direction.of(side))[1]), system["weights"]
    print(f"{len(source):,} sentences, {len(table):,} rules")

    grammar = Grammar.from_table(table, side)
    model = Model(grammar, lm.compiled, weights, search, run.recipe)
    model.save(work / "stsg")
    (work / "stsg/input.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    (work / peer).mkdir()
    theirs = ExternalDecoder(peer, find_program(peer, options.peer), table, lm, source, work / peer)
    if options.unfiltered:
        form = get_format(peer, side)
        form.write(table, work / peer / form.table_file)
    ours = [STSG, "translate", ".", "--threads", 1, "--quiet"]
    return {peer: theirs.configure(weights), "stsg": ours}, test.reference_lines[0]


def bleu(name: str, output: Path, references: list[str]) -> float:
    from corpora.text import read_lines
    from decoder_io.bleu import score
    from decoder_io.formats import get_format

    lines = [line.strip() for line in read_lines(output)]
    if name != "stsg":
        form = get_format(name, "target" if name == "moses" else "source")
        lines = list(map(form.spelling.undo, lines))
    if len(lines) != len(references):
        raise SystemExit(f"{name} gave {len(lines)} lines for {len(references)} sentences")
    return score(lines, [references]).bleu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus folder")
    parser.add_argument("comparison", type=Path, help="what `stsg compare` made of it")
    parser.add_argument("--peer", required=True, help="a built checkout of Travatar or Moses")
    parser.add_argument("--system", default="ghkm")
    parser.add_argument("--sentences", type=int, help="use only the first")
    parser.add_argument("--unfiltered", action="store_true", help="give both the whole table")
    options = parser.parse_args()
    # A child's peak memory is at least its parent's, so this process loads nothing.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as helper,
    ):
        commands, references = helper.submit(set_up, options, Path(folder)).result()
        print(f"{'':9} {'BLEU':>6} {'load s':>7} {'decode s':>9} {'a second':>9} {'peak MiB':>9}")
        seconds = {}
        for name, command in commands.items():
            work = Path(folder, name)
            (work / "first.txt").write_bytes((work / "input.txt").read_bytes().split(b"\n")[0])
            costs = []
            for given in ("first.txt", "input.txt"):
                with (work / given).open("rb") as stdin, (work / "output").open("wb") as stdout:
                    costs.append(measure(command, cwd=work, stdin=stdin, stdout=stdout))
            load, whole = costs
            seconds[name] = whole.cpu_seconds - load.cpu_seconds
            quality = helper.submit(bleu, name, work / "output", references).result()
            print(
                f"{name:9} {quality:6.2f} {load.cpu_seconds:7.1f} {seconds[name]:9.1f} "
                f"{(len(references) - 1) / seconds[name]:9.1f} {whole.peak_mib:9.0f}"
            )
        theirs, ours = seconds.values()
        print(f"stsg decodes {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
