from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stsg.synchronous._pairs import Pairs
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.rules import JoinLimits, RuleShape

PLACE: np.dtype[np.void]
TALLY: np.dtype[np.void]

class RuleSpeller:
    def __init__(
        self, pairs: Pairs, derivations: Iterable[Derivations], shape: RuleShape
    ) -> None: ...
    def rules_at(
        self, places: NDArray[np.void]
    ) -> tuple[
        NDArray[np.int64],
        NDArray[np.int32],
        NDArray[np.int64],
        NDArray[np.int32],
        NDArray[np.int64],
        NDArray[np.int32],
    ]: ...

class RuleCounter:
    def __init__(
        self, speller: RuleSpeller, limits: JoinLimits, string_is_source: bool
    ) -> None: ...
    def count(self) -> NDArray[np.void]: ...

def spell_rules(
    speller: RuleSpeller, places: NDArray[np.void]
) -> tuple[
    NDArray[np.int64],
    NDArray[np.int32],
    NDArray[np.int64],
    NDArray[np.int32],
    NDArray[np.int64],
    NDArray[np.int32],
]: ...
def number_keys(high: NDArray[np.uint64], low: NDArray[np.uint64]) -> NDArray[np.int32]: ...

Speller = RuleSpeller
Counter = RuleCounter
