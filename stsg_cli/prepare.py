"""`stsg prepare` and `stsg unescape`: text into and out of an exported table's decoder."""

from pathlib import Path
from typing import Annotated

from corpora.declarations import Argument, Option
from corpora.options import CorpusOptions, Encoding
from corpora.raw.settings import ParserAgain
from stsg_cli.commands import command
from stsg_cli.terminal import print_lines

Folder = Annotated[Path, Argument("A run or export folder.", "DIR")]
File = Annotated[str, Argument("The input; - is standard input.")]


@command("prepare")
def prepare(
    folder: Folder,
    file: File = "-",
    lm_text: Annotated[bool, Option("FILE is target-language text for a language model.")] = False,
    parser: ParserAgain = None,
    encoding: Encoding = CorpusOptions.encoding,
) -> None:
    """Turn trees, sentences or raw text into input for the decoder of an exported table."""
    from decoder_io.prepare import prepare_input, prepare_lm_text

    if lm_text:
        print_lines(prepare_lm_text(folder, file, encoding=encoding))
    else:
        print_lines(prepare_input(folder, file, encoding=encoding, parser=parser))


@command("unescape")
def unescape(folder: Folder, file: File = "-") -> None:
    """Turn the output of an exported table's decoder back into text."""
    from decoder_io.prepare import unescape_output

    print_lines(unescape_output(folder, file))
