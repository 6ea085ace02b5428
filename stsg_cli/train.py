"""`stsg train`."""

from typing import Annotated, Unpack

from corpora.declarations import Option
from extract.settings import ExtraAlignments
from extract.train_settings import TrainSettings
from stsg.runs.options import Output, Quiet, ResumableJobOptions
from stsg_cli.commands import command
from stsg_cli.extract import BitextFile, SourceFile, TargetFile, print_pairs
from stsg_cli.terminal import progress_display
from stsg_cli.tune import print_model

_FOR_OTHER_COMMANDS = ["format", "filter", "tree_side", "link_order", "strings_encoding", "phrases"]


@command("train", without=_FOR_OTHER_COMMANDS)
def train(
    *,
    source: SourceFile = None,
    target: TargetFile = None,
    bitext: BitextFile = None,
    output: Output,
    tune_source: Annotated[
        str | None, Option("Raw text to tune on.", "FILE", default="some pairs are held out")
    ] = None,
    tune_target: TargetFile = None,
    lm_text: Annotated[
        tuple[str, ...], Option("More target text for the language model. Repeatable.", "FILE")
    ] = (),
    alignments: Annotated[
        tuple[str, ...],
        Option("With --tokenized: word links, i-j from 0 with the source's index first.", "FILE"),
    ] = (),
    extra_alignments: ExtraAlignments = (),
    settings: TrainSettings,
    quiet: Quiet = False,
    **job: Unpack[ResumableJobOptions],
) -> None:
    """Train a translation model on raw parallel text.

    If it is stopped, the same command goes on from there.
    """
    from extract.train import train_model

    with progress_display(quiet) as progress:
        _, report = train_model(
            source,
            target,
            output,
            settings,
            bitext=bitext,
            tune_source=tune_source,
            tune_target=tune_target,
            alignments=list(alignments) or None,
            extra_alignments=extra_alignments,
            lm_text=lm_text,
            progress=progress,
            **job,
        )
    print_pairs(report)
    print_model(report, output)
