from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from stsg.synchronous._pairs import Pairs
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.rules import JoinLimits, RuleShape

TALLY: np.dtype[np.void]

class RuleCounter:
    def __init__(
        self,
        pairs: Pairs,
        derivations: Iterable[Derivations],
        shape: RuleShape,
        limits: JoinLimits,
        string_is_source: bool,
    ) -> None: ...
    def count(
        self, take: Callable[[NDArray[np.void]], object], batch: int, most_rules: int
    ) -> None: ...
