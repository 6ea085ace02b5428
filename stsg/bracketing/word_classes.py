"""Word classes, induced from a text alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from corpora.bitext import Sentences
from stsg.bracketing._exchange import Exchange

_MOST_PASSES = 20
_CONVERGED = 2e-3  # a pass that gains less log-likelihood than this for each token is the last
_TOKENS_AT_ONCE = 1 << 21


def word_classes(text: Sentences, count: int) -> NDArray[np.int32]:
    """A class below `count` for each of `text.words`, such that a bigram model of the classes
    predicts the text well. Nothing is random. Time grows with `count` and the distinct bigrams.
    """
    bigrams = _bigrams(text)
    commonest_first = np.argsort(-bigrams.sum(1)[:-1], kind="stable")
    class_of = np.full(len(text.words) + 1, count, np.int32)
    class_of[commonest_first] = np.arange(len(text.words)) % count
    exchange = Exchange(bigrams, class_of, count)
    for _ in range(_MOST_PASSES):
        if exchange.visit(commonest_first) <= _CONVERGED * len(text.word):
            break
    return class_of[:-1]


def _bigrams(text: Sentences) -> "csr_array[np.int64]":
    """Counts by word and next word. One more word stands before and after each sentence."""
    boundary = len(text.words)
    tokens = np.insert(text.word, text.start, boundary)
    counts = csr_array((boundary + 1, boundary + 1), dtype=np.int64)
    for first in range(0, len(tokens) - 1, _TOKENS_AT_ONCE):
        piece = tokens[first : first + _TOKENS_AT_ONCE + 1]
        ones = np.ones(len(piece) - 1, np.int64)
        counts += csr_array((ones, (piece[:-1], piece[1:])), counts.shape)
    return counts
