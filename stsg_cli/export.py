"""`stsg export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from corpora.options import CorpusOptions
from extract.settings import TableOptions
from stsg_cli import corpus_options as corpus
from stsg_cli import run_options
from stsg_cli import table_options as table
from stsg_cli.terminal import progress_display


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder from `stsg extract`.")],
    output: run_options.Output,
    format: table.Format = TableOptions.format,
    tree_side: table.TreeSide = TableOptions.tree_side,
    compose: table.Compose = None,
    max_variables: table.MaxVariables = TableOptions.max_variables,
    max_words: table.MaxWords = TableOptions.max_words,
    ghkm_weight: table.GhkmWeight = None,
    scores: table.Scores = None,
    size: table.Size = None,
    min_count: table.MinCount = TableOptions.min_count,
    max_translations: table.MaxTranslations = None,
    learn: table.Learn = None,
    filter: table.Filter = None,
    encoding: corpus.Encoding = CorpusOptions.encoding,
    threads: run_options.Threads = None,
    memory: table.Memory = None,
    scheduler: table.Scheduler = None,
    overwrite: run_options.Overwrite = False,
    quiet: run_options.Quiet = False,
) -> None:
    """Write another table from a finished run, without sampling again."""
    options = table.options_from(locals())
    from extract.exporting import export_grammar

    with progress_display(quiet) as progress:
        report = export_grammar(
            run,
            output,
            options,
            encoding=encoding,
            threads=threads,
            memory=memory,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    table.print_summary(report, output)


def register(app: Typer) -> None:
    app.command()(export)
