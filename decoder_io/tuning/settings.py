"""How long the tuner works. Light enough for `--help` to import."""

from dataclasses import dataclass
from typing import Annotated

from corpora.declarations import Option, Options
from decoder_io.decoder.settings import MOST_TRANSLATIONS


@dataclass(frozen=True)
class TuningSettings(Options):
    rounds: Annotated[
        int, Option("The most rounds of decoding; 0 keeps the starting weights.", low=0)
    ] = 20
    n_best: Annotated[
        int, Option("Translations of each sentence in a round.", low=1, high=MOST_TRANSLATIONS)
    ] = 100
