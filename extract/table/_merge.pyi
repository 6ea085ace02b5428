import numpy as np
from numpy.typing import NDArray

from extract.table.counting import Counting

COUNTED: np.dtype[np.void]
SIDE: np.dtype[np.void]
PRIORITIES: int

def deal(
    records: NDArray[np.void],
) -> tuple[NDArray[np.void], NDArray[np.int32], NDArray[np.int32]]: ...
def merge(
    tallies: NDArray[np.void], counting: Counting, labels: int
) -> tuple[NDArray[np.void], NDArray[np.void], NDArray[np.float64], int]: ...
def total_sides(sides: NDArray[np.void], weights: tuple[float, float]) -> NDArray[np.float32]: ...
