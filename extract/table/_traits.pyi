import numpy as np
from numpy.typing import NDArray

from stsg.synchronous.rules import RuleTable

def rule_traits(table: RuleTable, bits: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
