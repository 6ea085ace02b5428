"""Defaults, apart from the code that needs NumPy so that the command line can show them."""

from dataclasses import dataclass
from typing import Annotated

from corpora.declarations import Option, Options
from corpora.options import Encoding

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


@dataclass(frozen=True)
class InductionSettings(Options):
    """How a grammar is extracted from a treebank."""

    rare: Annotated[
        int, Option("Words seen at most this often stand for the unknown ones.", low=0)
    ] = 1
    lexicalize: Annotated[
        int, Option("A word that anchors a template this often has a tree of its own.", low=1)
    ] = 10
    encoding: Encoding = "utf-8"
