import numpy as np
from numpy.typing import NDArray

class Hmm:
    @property
    def log_likelihood(self) -> float: ...
    def __init__(
        self,
        jumps: NDArray[np.float32] | None,
        expected: NDArray[np.float64],
        null_probability: float,
        longest: int,
    ) -> None: ...
