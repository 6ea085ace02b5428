"""The language model's options. Light enough for `--help` to import."""

from pathlib import Path
from typing import Annotated

from corpora.declarations import Option

DEFAULT_ORDER = 4
MAX_ORDER = 10  # LONGEST in _automaton.pxd

Order = Annotated[
    int, Option("The longest n-grams of a language model that is estimated.", low=1, high=MAX_ORDER)
]
ArpaFile = Annotated[
    str | Path | None, Option("An ARPA language model.", "FILE", default="one of the training text")
]
