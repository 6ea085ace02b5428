import numpy as np
from numpy.typing import NDArray

from stsg.synchronous.rules import RuleTable

def rule_traits(
    table: RuleTable,
    bits: int,
    classes: tuple[NDArray[np.int32], NDArray[np.int32]] | None = None,
) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
