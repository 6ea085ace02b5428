"""`stsg dmv` and `stsg dmv parse`."""

from typing import Annotated, Unpack

from corpora.declarations import Argument, Option
from corpora.options import Encoding
from stsg.adaptor.variational.settings import CHECKPOINT_EVERY, Decode
from stsg.dmv.settings import DmvSettings
from stsg.runs.options import CheckpointEvery, Output, Quiet, ResumableJobOptions, Threads
from stsg_cli.adaptor import RunFolder
from stsg_cli.commands import command
from stsg_cli.terminal import print_lines, progress_display


@command("dmv")
def dmv(
    *,
    train: Annotated[str, Option("CoNLL-U or CoNLL-X; only its tags are read.", "FILE")],
    test: Annotated[str | None, Option("To parse and score.", "FILE", default="--train")] = None,
    output: Output,
    settings: DmvSettings,
    checkpoint_every: CheckpointEvery = CHECKPOINT_EVERY,
    quiet: Quiet = False,
    **job: Unpack[ResumableJobOptions],
) -> None:
    """Induce a dependency grammar from tags, and parse with it.

    `stsg dmv parse` parses new sentences with the result.
    """
    from stsg.dmv.induction import PARSED, induce

    with progress_display(quiet) as progress:
        run = induce(
            train,
            test,
            output,
            settings=settings,
            checkpoint_every=checkpoint_every,
            progress=progress,
            **job,
        )
    print(output / PARSED)
    if not run.accuracy:
        most = settings.max_length
        print(f"Nothing is scored: no sentence of at most {most} words has gold heads.")
        return
    print(f"{f'{len(run.scored):,} sentences':18}  directed  undirected")
    for name, each in run.accuracy.items():
        print(f"{name:18}  {each.directed:8.4f}  {each.undirected:10.4f}")


@command("dmv parse")
def parse(
    run: RunFolder,
    text: Annotated[str, Argument("CoNLL; - is standard input.", "FILE")] = "-",
    decode: Annotated[Decode | None, Option("How to decode.", default="the run's")] = None,
    encoding: Encoding = DmvSettings.encoding,
    threads: Threads = None,
) -> None:
    """Parse tagged sentences with a stored run, and write CoNLL-U."""
    from stsg.dmv.model import load_model

    parses = load_model(run).parse(text, decode=decode, encoding=encoding, threads=threads)
    print_lines(line for each in parses for line in each.conllu_lines())
