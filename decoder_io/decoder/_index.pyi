import numpy as np
from numpy.typing import NDArray

from stsg.synchronous.rules import RuleTable

def sort_by_path(
    start: NDArray[np.int64], symbols: NDArray[np.int32], are_strings: bool
) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
def string_to_tree_sides(
    table: RuleTable,
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]]: ...
