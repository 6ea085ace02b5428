"""Finding words in a list of them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from corpora.brackets import spelled_as

ABSENT = -1


def places(words: Sequence[str], vocabulary: Iterable[str]) -> NDArray[np.int32]:
    """Each word's index in the vocabulary, or ABSENT. It keeps no index of the vocabulary."""
    found = dict.fromkeys(words, ABSENT)
    for index, word in enumerate(vocabulary):
        if word in found:
            found[word] = index
    return np.fromiter(map(found.get, words), np.int32, len(words))


class Vocabulary:
    """For a list that is searched again and again."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def places(self, words: Sequence[str]) -> NDArray[np.int32]:
        """Each word's index, or ABSENT. A bracket is found under any of its spellings."""
        found = self._exactly(words)
        missing = np.flatnonzero(found == ABSENT).tolist()
        found[missing] = self._exactly(spelled_as([words[i] for i in missing], self._index))
        return found

    def _exactly(self, words: Sequence[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self._index.get, words, repeat(ABSENT)), np.int32, len(words))
