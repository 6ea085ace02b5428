import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Links

def subtree_sizes(
    start: NDArray[np.int64], links: Links, cohesion: NDArray[np.float32]
) -> NDArray[np.int32]: ...
