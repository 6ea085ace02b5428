import numpy as np
from numpy.typing import NDArray

def strong_components(
    size: int, sources: NDArray[np.int64], targets: NDArray[np.int64]
) -> NDArray[np.int64]: ...
