"""`stsg show`."""

from typing import Annotated

from corpora.declarations import Argument, Option
from stsg_cli.commands import command
from stsg_cli.extract import RunFolder
from stsg_cli.terminal import print_lines


@command("show")
def show(
    run: RunFolder,
    pair: Annotated[
        int | None,
        Argument("The pair's line in the corpus, from 1.", default="one that sampling changed"),
    ] = None,
    svg: Annotated[bool, Option("Print an SVG picture instead of text.")] = False,
) -> None:
    """Draw one pair's derivation, before and after sampling."""
    from extract.show.pair import show_pair

    view = show_pair(run, pair)
    print_lines([view.svg() if svg else str(view)])
