"""A base distribution over rules, as tables for the sampler's kernels.

A base gives a fragment the product of its productions' probabilities and of a coin for each node
below the root (expand, or stay a variable). Given the fragment's e words, it draws a number m of
string words, then each word, then places the l variables with probability m!/(m + l)!.
Given `families`, a production has the family of its label on the left, in place of the label.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stsg.synchronous import Pairs, WordPairs, number_productions

LOG_HALF = math.log(0.5)


@dataclass(frozen=True)
class Lexicon:
    """P(word | fragment) is `null_share` of `null[word]` plus the rest of the mean, over the
    fragment's words e, of `linked[e, word] + backoff[e] * unigram[word]`."""

    linked: WordPairs
    backoff: NDArray[np.float64]
    unigram: NDArray[np.float64]
    null: NDArray[np.float64]
    null_share: float


@dataclass(frozen=True)
class BaseTables:
    """log P(m | e) + log m! is `length_offset[e] + m * length_slope[e] + length_term[m]`."""

    production: NDArray[np.int32]  # by node
    log_production: NDArray[np.float64]  # by production, with the coins of its children
    length_offset: NDArray[np.float64]
    length_slope: NDArray[np.float64]
    length_term: NDArray[np.float64]
    lexicon: Lexicon | None  # without one, words are uniform


Families: TypeAlias = NDArray[np.int32]  # by label


def productions(pairs: Pairs, families: Families | None) -> tuple[NDArray[Any], ...]:
    """As `number_productions`, then each one's label or, given `families`, its family."""
    trees = pairs.bitext.trees
    head = np.arange(len(trees.labels), dtype=np.int32) if families is None else families
    production, example, children, uses = number_productions(pairs, head)
    return production, example, children, uses, head[trees.label[example]]
