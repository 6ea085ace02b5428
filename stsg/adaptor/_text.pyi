from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences

def concatenated(lines: Sentences) -> Iterator[str]: ...

class Unfolder:
    def __init__(self, labels: Sequence[int], children: Sequence[Sequence[bool]]) -> None: ...
    def unfold(
        self,
        lines: Sentences,
        first: NDArray[np.int64],
        rule: NDArray[np.int32],
        customers: NDArray[np.int64],
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], list[tuple[int, int]]]: ...
