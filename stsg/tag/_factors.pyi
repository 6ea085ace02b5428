from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

class Side(IntEnum):
    LOWER = 0
    UPPER = 1

class Factors:
    place: NDArray[np.int64]
    scales: NDArray[np.float64]
    def solve(
        self, values: NDArray[np.float64], transposed: bool = False
    ) -> NDArray[np.float64]: ...
    def entries(
        self, side: Side, by_pivot: bool
    ) -> tuple[NDArray[np.intc], NDArray[np.intc], NDArray[np.float64]]: ...

def eliminate(
    size: int,
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    values: NDArray[np.float64],
    bound: float,
) -> Factors | None: ...
