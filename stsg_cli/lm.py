"""`stsg lm`."""

import sys
from contextlib import nullcontext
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
    from decoder_io.ngram.arpa import arpa_bytes
    from decoder_io.ngram.estimate import estimate
    from extract.held_out import read_text
    from stsg.runs.output import output_file

    options = CorpusOptions(encoding=encoding)
    claim = output and output_file(output, overwrite=overwrite, reads=[text, test])
    with claim or nullcontext(sys.stdout.buffer) as file:
        held_out = read_text(test, options) if test else None
        model = estimate(read_text(text, options), order)
        if held_out is not None:
            print(f"Perplexity: {model.perplexity(held_out):.2f}", file=sys.stderr)
        file.writelines(arpa_bytes(model))
