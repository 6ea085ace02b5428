"""`stsg tune`."""

from typing import Annotated, Unpack

from click import BadParameter

from corpora.declarations import Argument, Option
from corpora.options import CorpusOptions, Encoding
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.settings import DEFAULT_ORDER, ArpaFile, Order
from decoder_io.tuning.settings import TuningSettings
from extract.settings import TableOptions
from stsg.runs.options import JobOptions, Output, Quiet
from stsg_cli.commands import command
from stsg_cli.extract import RunFolder
from stsg_cli.terminal import progress_display


@command("tune", without=["format", "filter"])
def tune(
    *,
    run: RunFolder,
    source: Annotated[
        str, Option("Sentences, or trees with --tree-side source.", "FILE", flags=("--input",))
    ],
    reference: Annotated[
        tuple[str, ...], Option("One or more translations of the input.", "FILE..")
    ],
    more_references: Annotated[tuple[str, ...], Argument()] = (),
    output: Output,
    lm: ArpaFile = None,
    lm_order: Order = DEFAULT_ORDER,
    table: TableOptions,
    search: SearchSettings,
    tuning: TuningSettings,
    weight: Annotated[tuple[str, ...], Option("A starting weight. Repeatable.", "NAME=X")] = (),
    encoding: Encoding = CorpusOptions.encoding,
    quiet: Quiet = False,
    **job: Unpack[JobOptions],
) -> None:
    """Tune a run for BLEU, and write the model that `stsg translate` reads."""
    try:
        weights = {name: float(x) for name, _, x in (w.rpartition("=") for w in weight)}
    except ValueError:
        raise BadParameter("expected NAME=NUMBER, as in lm=0.8", param_hint="--weight") from None
    import extract.tune

    with progress_display(quiet) as progress:
        report = extract.tune.tune(
            run,
            source,
            [*reference, *more_references],
            output,
            lm=lm,
            lm_order=lm_order,
            table=table,
            search=search,
            tuning=tuning,
            weights=weights,
            encoding=encoding,
            progress=progress,
            **job,
        ).report
    print(f"rules:      {report['rule_types']:,}")
    print(
        f"tuning set: BLEU {report['bleu']:.2f}, chrF {report['chrf']:.2f}, "
        f"length ratio {report['length_ratio']:.3f}, after {len(report['rounds'])} rounds"
    )
    print(f"model:      {output}")
