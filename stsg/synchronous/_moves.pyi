import numpy as np
from numpy.typing import NDArray

from stsg.pitman_yor import Restaurants

class Moves:
    restaurants: Restaurants
    def sample(
        self,
        order: NDArray[np.int64],
        seed: int,
        stream: int,
        temperature: float,
        swap: bool,
        in_lanes: bool | None = None,
    ) -> None: ...

def shuffle(items: NDArray[np.int64], seed: int, stream: int) -> None: ...
