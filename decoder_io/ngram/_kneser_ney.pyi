import numpy as np
from numpy.typing import NDArray

_Ints = NDArray[np.int32]

def marked_tokens(start: NDArray[np.int64], word: _Ints, new_id: _Ints) -> _Ints: ...

class Occurrences:
    def __init__(self, tokens: _Ints, count: _Ints) -> None: ...
    def sort(self, word: _Ints, count: _Ints) -> int: ...
    def extend(self, prefix: _Ints, word: _Ints, suffix: _Ints, count: _Ints) -> None: ...

def interpolate(
    prefix: _Ints,
    suffix: _Ints,
    count: _Ints,
    discounts: NDArray[np.float64],
    first_below: int,
    below: NDArray[np.float64],
    log_prob: NDArray[np.float32],
    backoff_below: NDArray[np.float32],
) -> NDArray[np.float64]: ...
