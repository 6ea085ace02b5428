import numpy as np
from numpy.typing import NDArray

class WordPairs:
    def __init__(
        self, given: NDArray[np.int32], word: NDArray[np.int32], value: NDArray[np.float64]
    ) -> None: ...
    def __getitem__(self, pair: tuple[int, int]) -> float: ...
