from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_Ints = NDArray[np.int32]

class ScanError(Exception): ...

def scan_tokens(blocks: Iterable[bytes]) -> tuple[list[str], _Ints, _Ints]: ...
def scan_link_lines(blocks: Iterable[bytes]) -> tuple[_Ints, _Ints, _Ints]: ...
