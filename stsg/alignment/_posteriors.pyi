import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.alignment._hmm import Hmm
from stsg.alignment._lexicon import Scorer

_Starts = NDArray[np.int64]
_Positions = NDArray[np.uint16]
_Floats = NDArray[np.float32]

def link_posteriors(
    scorer: Scorer,
    forward: Hmm,
    reverse: Hmm,
    source: Sentences,
    target: Sentences,
    counted: tuple[_Starts, _Positions, _Positions, _Floats] | None,
    least: float,
) -> tuple[_Starts, _Positions, _Positions, _Floats, _Floats]: ...
