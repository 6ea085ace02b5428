"""One language's half of a corpus, as the kernels take it."""

import logging
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from corpora.arrays import starts
from corpora.bitext import Sentences
from corpora.errors import StsgError
from stsg.alignment import spelling
from stsg.alignment._lexicon import Letters
from stsg.alignment.settings import MAX_WORDS


class Side:
    """Sentences in normal form, and each word's stems and letters.

    Words are numbered as in `known`, and the others from the most frequent down. Sentences that
    are not `usable` become empty.
    """

    def __init__(
        self, sentences: Sentences, usable: NDArray[np.bool_], known: Sequence[str] = ()
    ) -> None:
        lengths = np.diff(sentences.start)
        word = sentences.word[np.repeat(usable, lengths)]
        forms = list(map(spelling.normal_form, sentences.words))
        frequency: dict[str, int] = {}
        for form, count in zip(forms, np.bincount(word).tolist(), strict=False):
            frequency[form] = frequency.get(form, 0) + count
        new = frequency.keys() - set(known)
        # Ties go by spelling, so that the links do not depend on how the input was numbered.
        self.words = [*known, *sorted(filter(frequency.get, new), key=lambda w: (-frequency[w], w))]
        number = {form: at for at, form in enumerate(self.words)}
        self.word = np.array([number.get(form, 0) for form in forms], np.int32)[word]
        self.lengths = lengths * usable
        self.start = starts(self.lengths)
        self.letters = Letters(*_flat(map(spelling.letters, self.words)))
        self.stems = _stem_matrix(self.words)

    def sentences(self, pairs: range) -> Sentences:
        start = self.start[pairs.start : pairs.stop + 1]
        return Sentences(self.words, start - start[0], self.word[start[0] : start[-1]])


def usable_pairs(source: Sentences, target: Sentences) -> NDArray[np.bool_]:
    """Which pairs have words on both sides, and not too many."""
    if len(source) != len(target):
        raise StsgError(f"cannot align {len(source):,} sentences with {len(target):,}")
    lengths = np.array([np.diff(source.start), np.diff(target.start)])
    too_long = lengths.max(axis=0) > MAX_WORDS
    if too_long.any():
        logging.getLogger(__name__).warning(
            f"pairs with over {MAX_WORDS:,} words on a side get no links: "
            f"{too_long.sum():,} of them, the first being pair {too_long.argmax() + 1:,}"
        )
    usable: NDArray[np.bool_] = (lengths.min(axis=0) > 0) & ~too_long
    return usable


def _stem_matrix(words: list[str]) -> sparse.csr_array:
    """Each word's share in each stem."""
    number: dict[str, int] = {}
    start, stem = _flat(
        [number.setdefault(each, len(number)) for each in spelling.stems(word)] for word in words
    )
    share = np.repeat(1 / np.diff(start), np.diff(start)).astype(np.float32)
    return sparse.csr_array((share, stem, start), shape=(len(words), len(number)))


def _flat(lists: Iterable[list[int]]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    rows = list(lists)
    start = starts(np.fromiter(map(len, rows), np.int64)).astype(np.int32)
    return start, np.fromiter(chain.from_iterable(rows), np.int32)
