import numpy as np
from numpy.typing import NDArray

from decoder_io.decoder.features._stateful import StatefulFeature
from decoder_io.decoder.grammar import Grammar

class Options:
    def __init__(
        self, grammar: Grammar, stateful: list[StatefulFeature], codes: NDArray[np.int32]
    ) -> None: ...
    def set_weights(self, weights: list[float]) -> None: ...
