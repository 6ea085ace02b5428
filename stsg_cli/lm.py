"""`stsg lm`."""

import sys
from typing import Annotated

from corpora.declarations import Argument, Option
from corpora.options import CorpusOptions, Encoding
from decoder_io.ngram.settings import DEFAULT_ORDER, Order
from stsg.runs.options import OutputFile, Overwrite
from stsg_cli.commands import command


@command("lm")
def lm(
    text: Annotated[str, Argument("Tokenised text or trees; - is standard input.")] = "-",
    output: OutputFile = None,
    order: Order = DEFAULT_ORDER,
    test: Annotated[str | None, Option("Report the perplexity of this text too.", "FILE")] = None,
    encoding: Encoding = CorpusOptions.encoding,
    overwrite: Overwrite = False,
) -> None:
    """Estimate a modified Kneser-Ney language model, and write it as ARPA."""
    from corpora.errors import StsgError
    from decoder_io.ngram.arpa import arpa_text, write_arpa
    from decoder_io.ngram.estimate import estimate
    from extract.held_out import read_text

    if output and output.exists() and not overwrite:
        raise StsgError(f"{output} exists; choose another file, or replace it with --overwrite")
    options = CorpusOptions(encoding=encoding)
    model = estimate(read_text(text, options), order)
    if test:
        print(f"Perplexity: {model.perplexity(read_text(test, options)):.2f}", file=sys.stderr)
    if output:
        write_arpa(model, output)
    else:
        sys.stdout.buffer.writelines(map(str.encode, arpa_text(model)))
