from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

class StatefulFeature:
    name: str
    def __init__(self, name: str) -> None: ...
    def codes(self, words: Sequence[str]) -> NDArray[np.int32]: ...
    def for_thread(self) -> StatefulFeature: ...
