import numpy as np
from numpy.typing import NDArray

from stsg.pitman_yor import Restaurants

class Moves:
    restaurants: Restaurants

def shuffle(items: NDArray[np.int64], seed: int, stream: int) -> None: ...
