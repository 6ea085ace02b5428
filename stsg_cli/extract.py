"""`stsg extract`."""

from typing import Annotated

from typer import Option, Typer

from corpora.options import Binarization, CorpusOptions
from extract.settings import (
    CHECKPOINT_EVERY,
    Base,
    Method,
    Preset,
    Prior,
    Settings,
    TableOptions,
    fields_of,
)
from stsg_cli import corpus_options as corpus
from stsg_cli import run_options as run
from stsg_cli import table_options as table
from stsg_cli.terminal import progress_display


def _preset_help(text: str, name: str) -> str:
    default, paper = getattr(Settings.of(), name), getattr(Settings.of("paper"), name)
    return f"{text}  [default: {default}" + (f"; paper: {paper}]" if paper != default else "]")


def extract(
    trees: corpus.TreesFile,
    strings: corpus.StringsFile,
    output: run.Output,
    alignments: corpus.AlignmentFiles = None,
    link_order: corpus.LinkOrder = CorpusOptions.link_order,
    symmetrize: corpus.Symmetrize = CorpusOptions.symmetrize,
    encoding: corpus.Encoding = CorpusOptions.encoding,
    strings_encoding: corpus.StringsEncoding = CorpusOptions.strings_encoding,
    max_length: corpus.MaxLength = CorpusOptions.max_length,
    keep_function_tags: corpus.KeepFunctionTags = CorpusOptions.keep_function_tags,
    method: Annotated[Method, Option(help="ghkm does no sampling.")] = Settings.method,
    preset: Annotated[
        Preset, Option(help="paper is Cohn and Blunsom's setting. Other options win over it.")
    ] = Settings.preset,
    binarize: Annotated[
        Binarization | None, Option(help=_preset_help("How trees are binarised.", "binarize"))
    ] = None,
    base: Annotated[Base | None, Option(help=_preset_help("The base of rules.", "base"))] = None,
    alpha: Annotated[
        str | None,
        Option(metavar="X|fit", help=_preset_help("Every label's concentration.", "alpha")),
    ] = None,
    discount: Annotated[
        str | None,
        Option(metavar="X|fit", help=_preset_help("The Pitman-Yor discount.", "discount")),
    ] = None,
    prior: Annotated[
        Prior, Option(help="hierarchical lets labels share what they learn of rules.")
    ] = Settings.prior,
    family: Annotated[
        list[str] | None,
        Option(metavar="'LABEL ..'", help="Labels that share only with each other. Repeatable."),
    ] = None,
    sweeps: Annotated[
        int | None, Option(metavar="N", help=_preset_help("Passes over the corpus.", "sweeps"))
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help=_preset_help("Samples to average.", "samples"))
    ] = None,
    sample_every: Annotated[
        int, Option(metavar="SWEEPS", help="Sweeps between samples.")
    ] = Settings.sample_every,
    anneal: Annotated[
        int, Option(metavar="SWEEPS", help="Cool from temperature 3 to 1 over the first sweeps.")
    ] = Settings.anneal,
    swap: Annotated[bool, Option(help="Use the Swap move beside Expand.")] = Settings.swap,
    seed: run.Seed = Settings.seed,
    threads: run.Threads = None,
    memory: table.Memory = None,
    scheduler: table.Scheduler = None,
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
    checkpoint_every: run.CheckpointEvery = CHECKPOINT_EVERY,
    resume: run.Resume = False,
    overwrite: run.Overwrite = False,
    quiet: run.Quiet = False,
) -> None:
    """Make a rule table from parse trees and their translations.

    Without --alignments, the words are aligned first.
    """
    given = locals() | {
        "alpha": table.number_or_word(alpha),
        "discount": table.number_or_word(discount),
    }
    from extract.job import extract_grammar

    with progress_display(quiet) as progress:
        result = extract_grammar(
            trees,
            strings,
            alignments,
            output,
            settings=Settings.of(**fields_of(Settings, given)),
            table=table.options_from(given),
            reading=CorpusOptions(**fields_of(CorpusOptions, given)),
            threads=threads,
            memory=memory,
            scheduler=scheduler,
            checkpoint_every=checkpoint_every,
            resume=resume,
            overwrite=overwrite,
            progress=progress,
        )
    table.print_summary(result.report, output)


def register(app: Typer) -> None:
    app.command()(extract)
