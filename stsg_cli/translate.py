"""`stsg translate`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from corpora.declarations import Argument, Option
from corpora.options import CorpusOptions, Encoding
from corpora.raw.settings import ParserAgain
from decoder_io.decoder.settings import MOST_TRANSLATIONS
from stsg.runs.options import Quiet, Threads
from stsg_cli.commands import command
from stsg_cli.terminal import print_lines, progress_display


@command("translate")
def translate(
    folder: Annotated[Path, Argument("What `stsg train` or `stsg tune` wrote.", "MODEL")],
    source: Annotated[
        str,
        Option(
            "Raw text, tokens or trees, as in training; - is standard input.",
            "FILE",
            flags=("--input",),
        ),
    ] = "-",
    n_best: Annotated[
        int | None,
        Option(
            "Write JSON: up to N translations, with their features.", low=1, high=MOST_TRANSLATIONS
        ),
    ] = None,
    derivation: Annotated[bool, Option("Write JSON, with the rules of each translation.")] = False,
    pop_limit: Annotated[
        int | None, Option("Candidates kept for each node or span.", low=1, default="as tuned")
    ] = None,
    parser: ParserAgain = None,
    encoding: Encoding = CorpusOptions.encoding,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Translate with a model: a line of output for each line of input, as soon as it arrives."""
    from decoder_io.model import Model

    model = Model.load(folder, parser)
    if pop_limit:
        model = replace(model, search=replace(model.search, pop_limit=pop_limit))
    lines: Iterator[str]
    with progress_display(
        quiet or sys.stdout.isatty() or (source == "-" and sys.stdin.isatty())
    ) as progress:
        if n_best or derivation:
            lists = model.n_best(
                source,
                n_best or 1,
                derivations=derivation,
                encoding=encoding,
                threads=threads,
                progress=progress,
            )
            lines = (json.dumps(entries, ensure_ascii=False) for entries in lists)
        else:
            lines = model.translate(source, encoding=encoding, threads=threads, progress=progress)
        for line in lines:
            print_lines([line])  # which flushes, for a program that waits for each answer
