"""The language model's options. Light enough for `--help` to import."""

from pathlib import Path
from typing import Annotated

from corpora.declarations import Option

DEFAULT_ORDER = 4
MAX_ORDER = 10  # LONGEST in _automaton.pxd
USUAL_CLASSES = 200
# A smaller text cannot tell that many classes apart. With a larger one, the class model would
# take more memory than the rest of training.
TOKENS_FOR_CLASSES = range(50_000, 2_000_000)

Classes = Annotated[
    int | None,
    Option(
        "Word classes for a second language model; 0 makes none.",
        low=0,
        high=2000,
        default=f"{USUAL_CLASSES} for a target text of {TOKENS_FOR_CLASSES.start:,} to "
        f"{TOKENS_FOR_CLASSES.stop:,} words, else 0",
        formerly=0,
    ),
]
Order = Annotated[
    int, Option("The longest n-grams of a language model that is estimated.", low=1, high=MAX_ORDER)
]
ArpaFile = Annotated[
    str | Path | None, Option("An ARPA language model.", "FILE", default="one of the training text")
]
