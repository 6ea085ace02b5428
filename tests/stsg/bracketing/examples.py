import numpy as np

from corpora.arrays import starts
from corpora.bitext import Sentences


def text_of(sentences, words):
    """From lists of numbers below `words`, each spelled as itself."""
    tokens = np.array([word for sentence in sentences for word in sentence], np.int32)
    return Sentences(list(map(str, range(words))), starts(list(map(len, sentences))), tokens)
