"""Steers the length of the translations with the weight of `words`.

An n-best list of a long sentence has few lengths, so it understates how far a change of weights
moves the decoder's output. That is measured by decoding instead.
"""

import numpy as np

from decoder_io.tuning.pool import Vector

_TOLERANCE = 0.03  # of the log length ratio; beyond it, a round is spent on the length alone
USUAL_SLOPE = 0.1  # of the log length, by the weight of `words`
_LEAST_SLOPE = 0.01
_LEAST_PROBE, _REACH = 0.3, 1.5  # changes of that weight
_FAR = 0.3  # of the log length ratio
_MOST_RESCUES = 8


class LengthControl:
    """Call `observe` after each decoding, then `probe` and, if that gives nothing, `corrected`."""

    def __init__(self, words: int) -> None:
        self._words = words  # the feature's index
        self._slopes: Vector | None = None  # of the log length, by each weight
        self._probing = False
        self._weights: Vector = np.empty(0)
        self._features: Vector = np.empty(0)
        self._excess = 0.0
        self._rescues: list[float] = []  # the log length ratios that called for one

    def rescue(self, weights: Vector, ratio: float) -> Vector | None:
        """Weights to start from instead, while the length is too far out for slopes to hold.

        Under too large a bonus for words, a chart inserts them without end. This is a bisection.
        """
        excess, earlier = float(np.log(max(ratio, 0.1))), self._rescues
        is_stuck = bool(earlier) and earlier[-1] == excess
        if abs(excess) < _FAR or is_stuck or len(earlier) == _MOST_RESCUES:
            return None
        earlier.append(excess)
        halvings = np.count_nonzero(np.cumsum(np.sign(earlier) != np.sign(earlier[0])))
        return self._shifted(weights, -np.copysign(_REACH / 2**halvings, excess))

    def observe(self, weights: Vector, features: Vector, ratio: float) -> None:
        """Takes the summed features of the best translations, and their length ratio."""
        if self._probing:
            # The features are the gradient of the best score, so by the symmetry of its second
            # derivatives their response to this one weight is the length's response to each.
            words = max(1.0, (features + self._features)[self._words] / 2)
            self._slopes = (features - self._features) / (weights - self._weights).sum() / words
        self._weights, self._features = weights, features
        self._excess = float(np.log(max(ratio, 0.1)))

    def probe(self) -> Vector | None:
        """The last weights with a better length, if that should come before any other change."""
        is_known = self._slopes is not None and abs(self._excess) < _TOLERANCE
        self._probing = not self._probing and not is_known
        if not self._probing:
            return None
        slope = USUAL_SLOPE if self._slopes is None else self._slopes[self._words]
        change = np.clip(abs(self._excess) / max(slope, _LEAST_SLOPE), _LEAST_PROBE, _REACH)
        return self._shifted(self._weights, -np.copysign(change, self._excess))

    def corrected(self, weights: Vector) -> Vector:
        """These weights, with the references' length as far as the slopes tell."""
        if self._slopes is None:
            return weights
        excess = self._excess + self._slopes @ (weights - self._weights)
        change = -excess / max(self._slopes[self._words], _LEAST_SLOPE)
        return self._shifted(weights, float(np.clip(change, -_REACH, _REACH)))

    def _shifted(self, weights: Vector, change: float) -> Vector:
        shifted = weights.copy()
        shifted[self._words] += change
        return shifted
