"""The settings of variational inference. This module is light, so the command line can load it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from corpora.declarations import Option, Options
from stsg.adaptor.settings import CompactTrees, Concentration, Discount, LearnRules, Positive
from stsg.runs.options import Seed

Decode = Literal["mbr", "viterbi"]
Process = Literal["pitman-yor", "dirichlet"]
Growth = Literal["fixed", "growing"]

CHECKPOINT_EVERY = 20

Iterations = Annotated[int, Option("The most iterations of a fit.", low=1)]
Tolerance = Annotated[
    float, Option("Stop once the bound gains less than this share of itself.", low=0)
]
Decoding = Annotated[Decode, Option("Minimum Bayes risk, or the most probable derivation.")]
Strings = Annotated[
    int,
    Option("The most strings of an adaptor, besides single tokens and any a line needs.", low=1),
]


@dataclass(frozen=True)
class VariationalSettings(Options):
    """Everything that decides a run's result, but for what the grammar and corpus mean."""

    iterations: Iterations = 100
    tolerance: Tolerance = 1e-6
    decode: Decoding = "mbr"
    strings: Strings = 15_000
    choice_rounds: Annotated[
        int, Option("Choose the strings again this often; 0 ranks them once.", low=0)
    ] = 10
    least_evidence: Annotated[
        float, Positive("What a string needs to stay; more gives shorter ones.")
    ] = 0.005
    sticks: Annotated[Growth, Option("Use all sticks from the start, or let them in by rank.")] = (
        "fixed"
    )
    process: Annotated[Process, Option("A Dirichlet process has no discount.")] = "pitman-yor"
    learn_rules: LearnRules = True
    learn_hyperparameters: Annotated[
        bool, Option("Fit the discounts, the concentrations and the prior's scale.")
    ] = True
    discount: Discount = 1e-4
    concentration: Concentration = 100.0
    seed: Seed = 1  # of the noise that tells interchangeable symbols apart
    compact_trees: CompactTrees = False
