"""`stsg prepare` and `stsg unescape`: text into and out of an exported table's decoder."""

from pathlib import Path
from typing import Annotated

from corpora.declarations import Argument, Option
from corpora.options import CorpusOptions, Encoding
from stsg_cli.commands import command
from stsg_cli.terminal import print_lines

Folder = Annotated[Path, Argument("A run or export folder.", "DIR")]
File = Annotated[str, Argument("The input; - is standard input.")]


@command("prepare")
def prepare(
    folder: Folder,
    file: File = "-",
    lm_text: Annotated[bool, Option("FILE is target-language text for a language model.")] = False,
    encoding: Encoding = CorpusOptions.encoding,
) -> None:
    """Turn trees or sentences into input for the decoder of an exported table."""
    from decoder_io.prepare import prepare_input, prepare_lm_text

    print_lines((prepare_lm_text if lm_text else prepare_input)(folder, file, encoding=encoding))


@command("unescape")
def unescape(folder: Folder, file: File = "-") -> None:
    """Undo the escapes in the output of an exported table's decoder."""
    from decoder_io.prepare import unescape_output

    print_lines(unescape_output(folder, file))
