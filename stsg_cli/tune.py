"""`stsg tune`."""

from pathlib import Path
from typing import Annotated, Any, Unpack

from click import BadParameter

from corpora.declarations import Argument, Option
from corpora.options import CorpusOptions, Encoding
from decoder_io.decoder.settings import SearchSettings
from decoder_io.ngram.settings import ArpaFile, Classes
from decoder_io.tuning.settings import TuningSettings
from extract.settings import LmOrder, ParserCommand, TableOptions
from stsg.runs.options import JobOptions, Output, Quiet
from stsg_cli.commands import command
from stsg_cli.extract import RunFolder
from stsg_cli.terminal import progress_display


@command("tune", without=["format", "filter"])
def tune(
    *,
    run: RunFolder,
    source: Annotated[
        str,
        Option(
            "What to translate: raw text, trees or tokens, as the run had.",
            "FILE",
            flags=("--input",),
        ),
    ],
    reference: Annotated[
        tuple[str, ...], Option("One or more translations of the input.", "FILE..")
    ],
    more_references: Annotated[tuple[str, ...], Argument()] = (),
    output: Output,
    lm: ArpaFile = None,
    lm_order: LmOrder = None,
    lm_classes: Classes = None,
    table: TableOptions,
    search: SearchSettings,
    tuning: TuningSettings,
    weight: Annotated[tuple[str, ...], Option("A starting weight. Repeatable.", "NAME=X")] = (),
    encoding: Encoding = CorpusOptions.encoding,
    parser: ParserCommand = None,
    quiet: Quiet = False,
    **job: Unpack[JobOptions],
) -> None:
    """Tune a run for BLEU, and write the model that `stsg translate` reads."""
    try:
        weights = {name: float(x) for name, _, x in (w.rpartition("=") for w in weight)}
    except ValueError:
        raise BadParameter("expected NAME=NUMBER, as in lm=0.8", param_hint="--weight") from None
    from extract.tune import tune_model

    with progress_display(quiet) as progress:
        report = tune_model(
            run,
            source,
            [*reference, *more_references],
            output,
            lm=lm,
            lm_order=lm_order,
            lm_classes=lm_classes,
            table=table,
            search=search,
            tuning=tuning,
            weights=weights,
            encoding=encoding,
            parser=parser,
            progress=progress,
            **job,
        ).report
    print_model(report, output)


def print_model(report: dict[str, Any], output: Path) -> None:
    print(f"rules:  {report['rule_types']:,}")
    print(
        f"tuned:  BLEU {report['bleu']:.2f} on {report['sentences']:,} sentences' tokens, "
        f"chrF {report['chrf']:.2f}, "
        f"length ratio {report['length_ratio']:.3f}, after {len(report['rounds'])} rounds"
    )
    print(f"model:  {output}")
