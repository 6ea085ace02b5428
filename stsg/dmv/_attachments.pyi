import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.variational import Forest

def best_heads(
    forest: Forest,
    head_is_right: NDArray[np.uint8],
    start: NDArray[np.int64],
    word: NDArray[np.int32],
) -> NDArray[np.int32]: ...
