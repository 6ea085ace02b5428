"""The default table beside the heuristic pipelines: test BLEU, rules and CPU time.

Every table gets the same trees, links, language model, decoder and tuner. Finished steps are kept
in the work folder, so the command can be stopped and repeated.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.peers import PlainCorpus, moses_pipeline, travatar_pipeline
from corpora import read_lines, read_trees
from corpora.binarize import binarize
from decoder_io.bleu import score
from decoder_io.drivers.external import ExternalDecoder
from decoder_io.drivers.programs import find_program
from decoder_io.formats import read_table
from decoder_io.ngram.estimate import estimate
from extract import CompareSettings, Run, TableOptions, build_table, compare_systems
from extract.compare.data import Inputs
from extract.compare.scoring import against_baseline, score_table
from stsg.runs.job import read_report
from stsg.synchronous.rules import RuleTable

# A quarter of Travatar's rules, which are 1.05 to 1.11 times those of our GHKM.
_SYSTEMS = "default", "quarter=default:size=0.24"
_TRAVATAR_TABLE = "travatar/model/rule-table.gz"
_ABLATION = (
    "ghkm-minimal",
    "paper",
    "ghkm:scores=plain",
    "ghkm",
    "ghkm:learn=yes",
    "default:scores=plain:size=all:learn=no",
    "default:learn=no",
)


def remembered(path: Path, measure: Callable[[], Any]) -> Any:
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def compare(corpus: Path, output: Path, threads: int | None, **settings: Any) -> dict[str, Any]:
    """Print the scores, and return each system's summary by name."""
    chosen = CompareSettings(baseline="baseline", lm_classes=0, **settings)
    report = compare_systems(corpus, output, chosen, threads=threads, page=False)
    print(f"\n{corpus.name}, tree side {chosen.tree_side}, {chosen.decoder} decoder")
    print(*(" | ".join(row) for row in score_table(report)), sep="\n", flush=True)
    return {system["name"]: system for system in report["summary"]}


def under_travatar(corpus: Path, work: Path, travatar: Path) -> dict[str, float]:
    """Test BLEU of the baseline and the first default, with the weights already tuned for them."""
    baseline, default, *_ = read_report(work / "compare")["systems"]
    run = Run.load(work / "compare" / default["run"])
    files = Inputs().filled_from(corpus, "source", run.reading, None)
    trees = binarize(read_trees(files.test_input), run.settings.binarize)
    references = [list(read_lines(each)) for each in files.test_references]
    lm, program = estimate(run.bitext.strings), find_program("travatar", travatar)

    def translate(table: RuleTable, weights: dict[str, float]) -> list[str]:
        with TemporaryDirectory() as folder:
            decoder = ExternalDecoder("travatar", program, table, lm, trees, Path(folder))
            return decoder.n_best(weights, 1).best()

    theirs = translate(
        read_table(work / _TRAVATAR_TABLE, "travatar", "source"), baseline["weights"]
    )
    ours = translate(build_table(run, TableOptions("travatar", "source")), default["weights"])
    found = against_baseline(ours, theirs, references, "none")
    return {
        "baseline": score(theirs, references).bleu,
        "default": found["bleu"],
        "p": found["p_value"],
    }


def tree_to_string(corpus: Path, options: argparse.Namespace) -> dict[str, float]:
    work = options.work / corpus.name
    plain = PlainCorpus.unpack(corpus, work)
    theirs = remembered(
        work / "travatar-cpu.json",
        lambda: travatar_pipeline(options.travatar, plain, work / "travatar")[1].cpu_seconds,
    )
    as_travatar = "--format", "travatar", "--tree-side", "source"
    ours = remembered(
        work / "our-cpu.json", lambda: plain.extract(work / "run", *as_travatar).cpu_seconds
    )
    baseline = f"baseline=travatar:{work / _TRAVATAR_TABLE}"

    def scores(*systems: str, **settings: Any) -> dict[str, Any]:
        settings |= {"systems": (baseline, *systems), "tree_side": "source"}
        return compare(corpus, work / "compare", options.threads, **settings)

    found = scores(*_SYSTEMS, seeds=options.seeds)
    if options.real_decoder:
        decoded = partial(under_travatar, corpus, work, options.travatar)
        print("decoded by Travatar:", remembered(work / "under-travatar.json", decoded))
    if options.ablation:
        scores(*_ABLATION, "default", seeds=options.seeds[:1])
    return {
        "BLEU gain": found["default"]["bleu"] - found["baseline"]["bleu"],
        "share of rules": found["default"]["rules"] / found["baseline"]["rules"],
        "quarter's gain": found["quarter"]["bleu"] - found["baseline"]["bleu"],
        "quarter's share": found["quarter"]["rules"] / found["baseline"]["rules"],
        "share of CPU": ours / theirs,
    }


def string_to_tree(corpus: Path, options: argparse.Namespace) -> None:
    work = options.work / corpus.name
    table = work / "moses/rule-table"
    plain = PlainCorpus.unpack(corpus, work)
    remembered(work / "moses.json", lambda: str(moses_pipeline(options.moses, plain, table.parent)))
    systems = f"baseline=moses:{table}", "default"
    compare(corpus, work / "compare", options.threads, systems=systems, tree_side="target")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", help="corpus folders")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--travatar", type=Path, help="a built checkout: tree-to-string")
    parser.add_argument("--moses", type=Path, help="likewise: string-to-tree, on the first corpus")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--ablation", action="store_true", help="with the first seed")
    parser.add_argument("--real-decoder", action="store_true", help="also decode with Travatar")
    options = parser.parse_args()
    options.work = options.work.resolve()
    if options.travatar:
        rows = {corpus.name: tree_to_string(corpus, options) for corpus in options.corpora}
        headings = list(next(iter(rows.values())))
        rows["mean"] = {name: fmean(row[name] for row in rows.values()) for name in headings}
        print(f"\n{'':12}", *(f"{heading:>15}" for heading in headings))
        for name, row in rows.items():
            print(f"{name:12}", *(f"{value:15.3f}" for value in row.values()))
    if options.moses:
        string_to_tree(options.corpora[0], options)


if __name__ == "__main__":
    main()
