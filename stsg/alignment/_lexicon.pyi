from typing import Any

import numpy as np
from numpy.typing import NDArray

class Units:
    def __init__(
        self, members: Any, frequency: NDArray[np.float64], linked: NDArray[np.float64]
    ) -> None: ...

class Letters:
    def __init__(self, start: NDArray[np.int32], letter: NDArray[np.int32]) -> None: ...

class Level:
    def __init__(
        self,
        counts: Any,
        source: Units,
        target: Units,
        source_letters: Letters | None = None,
        target_letters: Letters | None = None,
    ) -> None: ...

class Scorer:
    def __init__(self, stems: Level | None, words: Level) -> None: ...
