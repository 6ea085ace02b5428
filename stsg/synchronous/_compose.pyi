from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stsg.synchronous._pairs import Pairs
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.rules import RuleShape

PLACE: np.dtype[np.void]

class RuleSpeller:
    def __init__(
        self, pairs: Pairs, derivations: Iterable[Derivations], shape: RuleShape
    ) -> None: ...
    def rules_at(self, places: NDArray[np.void]) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...

def unpack_rules(packed: NDArray[np.int32], row: NDArray[np.intp]) -> list[NDArray[Any]]: ...
