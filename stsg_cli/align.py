"""`stsg align`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from corpora.declarations import Argument, Option
from corpora.options import CorpusOptions, Encoding
from stsg.alignment.settings import AlignmentSettings
from stsg.runs.options import OutputFile, Overwrite, Quiet, Resume, Threads
from stsg_cli.commands import command
from stsg_cli.terminal import print_lines, progress_display


@command("align")
def align(
    source: Annotated[
        str, Argument("Lines of `source ||| target`, or one language's; - is standard input.")
    ] = "-",
    target: Annotated[str | None, Argument("The other language's lines.")] = None,
    output: OutputFile = None,
    *,
    settings: AlignmentSettings,
    posteriors: Annotated[bool, Option("Write each link's posterior too, as 0-1:0.987.")] = False,
    save: Annotated[
        Path | None, Option("Keep checkpoints and the trained model in this folder.", "DIR")
    ] = None,
    model: Annotated[
        Path | None, Option("Align by the model saved here, and train none.", "DIR")
    ] = None,
    encoding: Encoding = CorpusOptions.encoding,
    threads: Threads = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Link the words of tokenised parallel text, as i-j with the source first."""
    from corpora.errors import StsgError
    from stsg.alignment import align_words
    from stsg.runs.output import output_file

    if save and output and output.resolve().is_relative_to(save.resolve()):
        raise StsgError("--output must be outside the folder of --save")
    reads = [source, target, model]
    with output_file(output, overwrite=overwrite, reads=reads) if output else nullcontext() as file:
        with progress_display(quiet) as progress:
            aligned = align_words(
                source,
                target,
                save,
                settings,
                model=model,
                encoding=encoding,
                threads=threads,
                resume=resume,
                overwrite=overwrite and not resume,
                progress=progress,
            )
        if file:
            file.writelines(f"{line}\n".encode() for line in aligned.lines(posteriors))
        else:
            print_lines(aligned.lines(posteriors))
