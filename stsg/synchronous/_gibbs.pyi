import numpy as np
from numpy.typing import NDArray

from stsg.pitman_yor import Restaurants
from stsg.synchronous._exchange import Exchange
from stsg.synchronous._moves import Moves
from stsg.synchronous._scorer import Scorer

class GibbsMoves(Moves):
    look_ups: int
    def __init__(
        self, scorer: Scorer, restaurants: Restaurants, exchange: Exchange | None = None
    ) -> None: ...
    def count(self, order: NDArray[np.int64]) -> None: ...
    def expand_probabilities(
        self, index: int, node: int, temperature: float = 1
    ) -> dict[tuple[int, int], float]: ...
    def swap_probability(
        self, index: int, one: int, other: int, temperature: float = 1
    ) -> float: ...
    def base_and_count(self, index: int, node: int) -> tuple[float, int]: ...
