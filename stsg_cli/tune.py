"""`stsg tune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from corpora.options import CorpusOptions
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.settings import DEFAULT_ORDER, MAX_ORDER
from decoder_io.tuning.settings import TuningSettings
from extract.settings import TableOptions
from stsg_cli import corpus_options, run_options
from stsg_cli import table_options as table
from stsg_cli.terminal import progress_display


def tune(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder from `stsg extract`.")],
    source: Annotated[
        str,
        Option("--input", metavar="FILE", help="Sentences, or trees with --tree-side source."),
    ],
    references: Annotated[
        list[str],
        Option("--reference", metavar="FILE..", help="One or more translations of the input."),
    ],
    output: run_options.Output,
    more_references: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    lm: Annotated[
        str | None,
        Option(metavar="FILE", help="An ARPA language model.  [default: one of the run's text]"),
    ] = None,
    lm_order: Annotated[
        int, Option(min=1, max=MAX_ORDER, metavar="N", help="Of the model made without --lm.")
    ] = DEFAULT_ORDER,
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
    pop_limit: Annotated[
        int, Option(metavar="N", help="Candidates kept for each node or span.")
    ] = SearchSettings.pop_limit,
    max_span: Annotated[
        int, Option(metavar="WORDS", help="String-to-tree: the widest span of a rule.")
    ] = SearchSettings.max_span,
    rounds: Annotated[
        int, Option(metavar="N", help="The most rounds of decoding; 0 keeps the starting weights.")
    ] = TuningSettings.rounds,
    n_best: Annotated[
        int, Option(metavar="N", help="Translations of each sentence in a round.")
    ] = TuningSettings.n_best,
    weight: Annotated[
        list[str] | None, Option(metavar="NAME=X", help="A starting weight. May be repeated.")
    ] = None,
    encoding: corpus_options.Encoding = CorpusOptions.encoding,
    threads: run_options.Threads = None,
    overwrite: run_options.Overwrite = False,
    quiet: run_options.Quiet = False,
) -> None:
    """Tune a run for BLEU, and write the model that `stsg translate` reads."""
    given = dict(locals())
    try:
        weights = {name: float(x) for name, _, x in (w.rpartition("=") for w in weight or ())}
    except ValueError:
        raise BadParameter("expected NAME=NUMBER, as in lm=0.8", param_hint="--weight") from None
    import extract.tune

    with progress_display(quiet) as progress:
        report = extract.tune.tune(
            run,
            source,
            [*references, *(more_references or ())],
            output,
            lm=lm,
            lm_order=lm_order,
            table=table.options_from(given),
            search=SearchSettings(pop_limit, max_span),
            tuning=TuningSettings(rounds, n_best),
            weights=weights,
            encoding=encoding,
            threads=threads,
            overwrite=overwrite,
            progress=progress,
        ).report
    print(f"rules:      {report['rule_types']:,}")
    print(
        f"tuning set: BLEU {report['bleu']:.2f}, chrF {report['chrf']:.2f}, "
        f"length ratio {report['length_ratio']:.3f}, after {len(report['rounds'])} rounds"
    )
    print(f"model:      {output}")


def register(app: Typer) -> None:
    app.command()(tune)
