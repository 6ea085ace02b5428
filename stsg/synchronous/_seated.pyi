from typing import Any

import numpy as np
from numpy.typing import NDArray

from stsg.pitman_yor import Restaurants
from stsg.synchronous._moves import Moves
from stsg.synchronous._scorer import Scorer

class SeatedMoves(Moves):
    def __init__(
        self, scorer: Scorer, restaurants: Restaurants, backoff: tuple[NDArray[Any], ...] | None
    ) -> None: ...
    def seat_all(self, seed: int) -> None: ...
    def seating(self) -> NDArray[np.int32]: ...
    def restore(self, seating: NDArray[np.int32]) -> None: ...
