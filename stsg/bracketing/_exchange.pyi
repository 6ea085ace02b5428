import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

class Exchange:
    def __init__(
        self, bigrams: csr_array[np.int64], class_of: NDArray[np.int32], classes: int
    ) -> None: ...
    def visit(self, words: NDArray[np.int64]) -> float: ...
