"""Defaults, apart from the code that needs NumPy so that the command line can show them."""

from dataclasses import dataclass
from typing import Annotated

from corpora.declarations import Option, Options

# The most that one chart may take.
MEMORY_BYTES = 1 << 30
# A critical grammar's derivations have no mean size, so sampling needs a bound.
MAX_SAMPLED_TREES = 100_000
SEED = 1


@dataclass(frozen=True)
class TrainingSettings(Options):
    """How probabilities are estimated."""

    iterations: Annotated[int, Option("The most iterations of inside-outside.", low=0)] = 100
    tolerance: Annotated[float, Option("Stop at this relative gain in log-likelihood.", low=0)] = (
        1e-7
    )
    weight: Annotated[
        float, Option("What a sentence counts for; a derivation counts for 1.", low=0)
    ] = 1.0
    smoothing: Annotated[
        float, Option("Choices added to each site, spread as in the starting grammar.", low=0)
    ] = 0.0
