"""`stsg extract` and `stsg export`."""

from pathlib import Path
from typing import Annotated, Any, Unpack

from corpora.declarations import Argument
from corpora.options import AlignmentFiles, CorpusOptions, Encoding, StringsFile, TreesFile
from extract.settings import (
    CHECKPOINT_EVERY,
    ExtractionJobOptions,
    Settings,
    TableJobOptions,
    TableOptions,
)
from stsg.runs.options import CheckpointEvery, Output, Quiet
from stsg_cli.commands import command
from stsg_cli.terminal import progress_display

RunFolder = Annotated[Path, Argument("A folder from `stsg extract`.")]


@command("extract")
def extract(
    *,
    trees: TreesFile,
    strings: StringsFile,
    alignments: AlignmentFiles = (),
    output: Output,
    reading: CorpusOptions,
    settings: Settings,
    table: TableOptions,
    checkpoint_every: CheckpointEvery = CHECKPOINT_EVERY,
    quiet: Quiet = False,
    **job: Unpack[ExtractionJobOptions],
) -> None:
    """Make a rule table from parse trees and their translations.

    Without --alignments, the words are aligned first.
    """
    from extract.job import extract_grammar

    with progress_display(quiet) as progress:
        run = extract_grammar(
            trees,
            strings,
            list(alignments) or None,
            output,
            settings=settings,
            table=table,
            reading=reading,
            checkpoint_every=checkpoint_every,
            progress=progress,
            **job,
        )
    _print_summary(run.report, output)


@command("export")
def export(
    run: RunFolder,
    output: Output,
    table: TableOptions,
    encoding: Encoding = CorpusOptions.encoding,
    quiet: Quiet = False,
    **job: Unpack[TableJobOptions],
) -> None:
    """Write another table from a finished run, without sampling again."""
    from extract.exporting import export_grammar

    with progress_display(quiet) as progress:
        report = export_grammar(run, output, table, encoding=encoding, progress=progress, **job)
    _print_summary(report, output)


def _print_summary(report: dict[str, Any], folder: Path) -> None:
    from corpora.reading import describe_skips

    lines = [f"pairs:  {report['pairs_used']:,} used, {report['pairs_skipped']:,} skipped"]
    lines += [f"        {line}" for line in describe_skips(report["skipped"])]
    if sweeps := report["sweeps"]:
        seconds = sum(sweep["seconds"] for sweep in sweeps)
        lines.append(
            f"sweeps: {len(sweeps)} in {seconds:.1f} s, log P {sweeps[-1]['log_prob']:,.1f}"
        )
    kept = f", {report['rules_written']:,} written" * (
        report["rules_written"] != report["rule_types"]
    )
    lines += [f"rules:  {report['rule_types']:,}{kept}", f"table:  {folder / report['table']}"]
    print(*lines, sep="\n")
