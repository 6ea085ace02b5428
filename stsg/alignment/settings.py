"""The aligner's options. Light enough for `--help` to import."""

from dataclasses import dataclass
from typing import Annotated, Literal

from corpora.declarations import Option, Options
from corpora.errors import StsgError

MAX_WORDS = 1024  # on a side; a pair's time grows with the cube of its length
LEAST_POSTERIOR = 0.025  # links that are no likelier are not kept

Method = Literal["posterior", "grow-diag-final-and", "intersection", "union", "forward", "reverse"]


@dataclass(frozen=True)
class AlignmentSettings(Options):
    """How links are chosen. The model and its posteriors do not depend on these."""

    method: Annotated[
        Method,
        Option(
            "posterior takes the links above --threshold. forward gives each target word its "
            "likeliest link, reverse each source word, and the others join those two."
        ),
    ] = "posterior"
    threshold: Annotated[
        float, Option("The posterior that a link must exceed.", low=LEAST_POSTERIOR, below=1)
    ] = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method != "posterior" and self.threshold != AlignmentSettings.threshold:
            raise StsgError(f"--method {self.method} takes no --threshold")
