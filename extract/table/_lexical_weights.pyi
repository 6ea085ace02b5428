import numpy as np
from numpy.typing import NDArray

from stsg.synchronous import WordPairs
from stsg.synchronous.rules import RuleTable

def lexical_weights(
    table: RuleTable,
    together: WordPairs,
    tree_total: NDArray[np.float64],
    string_total: NDArray[np.float64],
    tree_null: NDArray[np.float64],
    string_null: NDArray[np.float64],
) -> NDArray[np.float32]: ...
