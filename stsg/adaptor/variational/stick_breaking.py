"""One adaptor's sticks under mean field, given their expected counts in falling order.

Stick i, from 1, takes a share Beta(1 - a, b + i a) of what the earlier ones left. Its posterior is
Beta(1 - a + c_i, b + i a + the later counts). The endless sticks after the last keep their prior.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.variational._gamma import (
    digamma,
    log_gamma,
    sum_of_log_gammas,
    sum_of_log_tails,
)
from stsg.adaptor.variational.climbing import climb

Vector = NDArray[np.float64]

_MAX_DISCOUNT = 0.99
_LOG_CONCENTRATIONS = math.log(1e-2), math.log(1e7)


def _betas(counts: Vector, a: float, b: float) -> tuple[Vector, Vector]:
    later = np.append(np.cumsum(counts[::-1])[::-1], 0)[1:]
    return 1 - a + counts, b + a * np.arange(1, len(counts) + 1) + later


def expected_logs(counts: Vector, a: float, b: float) -> Vector:
    """E[log p] of each stick."""
    taken, left = _betas(counts, a, b)
    both = digamma(taken + left)
    before = np.append(0, np.cumsum(digamma(left) - both))[:-1]
    return np.asarray(digamma(taken) - both + before)


def means(counts: Vector, a: float, b: float) -> tuple[Vector, float]:
    """E[p] of each stick, and what is left for new strings."""
    taken, left = _betas(counts, a, b)
    remaining = np.append(1, np.cumprod(left / (taken + left)))
    return remaining[:-1] * taken / (taken + left), float(remaining[-1])


def log_evidence(counts: Vector, a: float, b: float) -> float:
    """log E[the product of p_i ** c_i] under the prior: the most that the bound gets from sticks.

    The Beta functions telescope. Falling counts make every tail least, so that order is the best.
    """
    return _log_evidence_of(counts)(a, b)


def _log_evidence_of(counts: Vector) -> Callable[[float, float], float]:
    total = float(counts.sum())

    @cache
    def of_discount(a: float) -> float:
        return sum_of_log_gammas(1 - a + counts) - len(counts) * log_gamma(1 - a)

    return lambda a, b: (
        of_discount(a) - sum_of_log_tails(counts, a, b) + log_gamma(b) - log_gamma(b + total)
    )


def fit(counts: Vector, a: float, b: float, fits_discount: bool) -> tuple[float, float]:
    """A discount and a concentration with the most evidence, and never less than these have."""
    discounts = (0, _MAX_DISCOUNT) if fits_discount else (a, a)
    evidence = _log_evidence_of(counts)
    a, log_b = climb(
        lambda a, log_b: evidence(a, math.exp(log_b)),
        [a, math.log(b)],
        [discounts, _LOG_CONCENTRATIONS],
    )
    return a, math.exp(log_b)
