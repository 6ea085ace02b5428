import numpy as np
from numpy.typing import NDArray

from stsg.synchronous.rules import RuleTable

def rule_traits(
    table: RuleTable,
    count: NDArray[np.float32],
    source_count: NDArray[np.float32],
    bits: int,
    classes: tuple[NDArray[np.int32], NDArray[np.int32]] | None = None,
) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
