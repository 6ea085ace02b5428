"""Sums of the powers of sparse non-negative matrices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stsg.tag._components import strong_components
from stsg.tag._factors import Factors, eliminate

# A spectral radius this near to 1 cannot be told from it in doubles, and is taken to be 1.
CRITICAL_TOLERANCE = 1e-12

_POWERS, _CLEARLY_BELOW_ONE = 100, 0.999


class Matrix(NamedTuple):
    """Square. Repeated entries add up."""

    size: int
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: NDArray[np.float64]

    def times(self, vector: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(self.rows, self.values * vector[self.columns], self.size).astype(float)

    def components(self) -> NDArray[np.int64]:
        """For each row, one that stands for all that it reaches and is reached from."""
        return strong_components(self.size, self.rows, self.columns)


def square_matrix(size: int, rows: ArrayLike, columns: ArrayLike, values: ArrayLike) -> Matrix:
    places = np.array([rows, columns], np.int64)
    assert ((places >= 0) & (places < size)).all(), "the kernels do not check"
    return Matrix(size, places[0], places[1], np.full(places.shape[1], values, float))


def factorise(matrix: Matrix, bound: float = 1.0) -> Factors | None:
    """The factors of bound * I - matrix, or None unless the spectral radius is below bound."""
    return eliminate(*matrix, bound)


def converges(matrix: Matrix, bound: float) -> bool:
    """Whether the spectral radius is below the bound, which is at least 1."""
    # A power whose rows all sum to less than 1 proves it, at far less cost than factors.
    sums = np.ones(matrix.size)
    for _ in range(_POWERS):
        sums = matrix.times(sums)
        if not _CLEARLY_BELOW_ONE < sums.max() < 1e100:
            break
    return bool(sums.max() <= _CLEARLY_BELOW_ONE or factorise(matrix, bound))


def spectral_radius(matrix: Matrix) -> float:
    """By bisection, which unlike an eigensolver is exact for periodic and defective matrices."""
    component = matrix.components()
    cyclic = component[matrix.rows] == component[matrix.columns]
    matrix = Matrix(matrix.size, matrix.rows[cyclic], matrix.columns[cyclic], matrix.values[cyclic])
    low, high = 0.0, float(matrix.times(np.ones(matrix.size)).max())
    while high - low > 1e-15 * high > 0:
        middle = (low + high) / 2
        low, high = (low, middle) if factorise(matrix, middle) else (middle, high)
    return float(f"{high:.13g}")
