import numpy as np
from numpy.typing import NDArray

_Ints = NDArray[np.int32]

class Sieve:
    def __init__(
        self, word: _Ints, label: _Ints | None = None, size: _Ints | None = None
    ) -> None: ...
    def passing(self, start: NDArray[np.int64], sources: _Ints) -> NDArray[np.intp]: ...
