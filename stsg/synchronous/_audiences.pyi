import numpy as np
from numpy.typing import NDArray

from stsg.synchronous._pairs import Pairs

class Audiences:
    shards: int
    table: NDArray[np.uint8]
    def __init__(self, shards: int, table: NDArray[np.uint8]) -> None: ...

def find_audiences(
    pairs: Pairs, production: NDArray[np.int32], shards: int, block: int
) -> Audiences: ...
