import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.variational.sticks import Sticks

PARTS: int
CANDIDATE: np.dtype[np.void]

class Places:
    @staticmethod
    def of_sticks(sticks: Sticks, offset: int) -> Places: ...
    def hand_down(self, uses: NDArray[np.float64]) -> None: ...

class Tally:
    sticks: int
    found: NDArray[np.void]
    def __init__(self, part: int, sticks: Places, most: int) -> None: ...
    def add(self, all_places: list[Places], uses: NDArray[np.float64]) -> None: ...
