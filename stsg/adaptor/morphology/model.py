"""A sampled model that knows words in any case, and remembers how it split those of its list."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.corpus import Corpus
from stsg.adaptor.model import LexiconEntry
from stsg.adaptor.sampled_model import SampledModel

_KNOWN = ("known.start", "known.word", "known.cuts")
_KATAKANA = re.compile("[\u30a1-\u30fa\u30fc\uff66-\uff9f]")
_SMALL_KANA = re.compile("[ぁぃぅぇぉっゃゅょゎァィゥェォッャュョヮー]")


class MorphologyModel(SampledModel):
    """The run voted over all its samples, which the last counts alone would not repeat."""

    folds_case = True

    def remember(self, words: Sentences, cuts: NDArray[Any]) -> None:
        self.recall(dict(zip(_KNOWN, (words.start, words.word, cuts.astype(bool)), strict=True)))

    def recall(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._known = {name: arrays[name] for name in _KNOWN}

    def lexicon(self, labels: Sequence[str] = ()) -> list[LexiconEntry]:
        """The prefixes, the stems and the suffixes, unless other labels are named."""
        return super().lexicon(labels or self.options.segment)

    def _stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        facts, arrays = super()._stored()
        return facts | {"is_morphology": True}, arrays | self._known

    def _segment(
        self, corpus: Corpus, strings: Sentences, labels: Sequence[str], pool: Executor
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        log_probs, cuts = super()._segment(corpus, strings, labels, pool)
        if set(labels) == set(self.options.segment):
            cuts = without_cuts_in_kana(corpus.lines, cuts)
            starts, tokens, known_cuts = self._known.values()
            known = {tokens[a:b].tobytes(): known_cuts[a:b] for a, b in pairwise(starts.tolist())}
            for a, b in pairwise(strings.start.tolist()):
                cuts[a:b] = known.get(strings.word[a:b].tobytes(), cuts[a:b])
        return log_probs, cuts


def without_cuts_in_kana(words: Sentences, cuts: NDArray[Any]) -> NDArray[np.bool_]:
    """A small kana or a length mark is part of the sound before it, and katakana spells loanwords.

    Among thousands of kanji any kana is so frequent that the grammar takes it for an affix.
    """
    katakana, small = (
        np.array([bool(pattern.match(x)) for x in words.words], bool)[words.word]
        for pattern in (_KATAKANA, _SMALL_KANA)
    )
    kept = cuts.astype(bool)
    kept[:-1] &= ~(small[1:] | katakana[:-1] & katakana[1:])
    return kept
