"""One language of a raw corpus: from its text to tokens, and back."""

import json
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, get_args

from corpora.brackets import plain_brackets
from corpora.raw.casing import Casing
from corpora.raw.language_codes import base_language
from corpora.raw.normalize import JOINER, SPACE, normalize
from corpora.raw.segmenters import (
    DICTIONARIES,
    Segment,
    is_unspaced,
    load_segmenter,
    run_finder,
)
from corpora.raw.settings import Segmenter
from corpora.raw.spacing import (
    Spacing,
    find_spacing,
    is_word,
    join_sentences,
    join_tokens,
    mark_joins,
    mark_spaces,
)
from corpora.raw.units import Units
from corpora.raw.words import split_words
from corpora.remembered import Remembered
from corpora.text import split_tokens

_SPACING_LINES = 2000  # enough to tell how a language is spaced
_REMEMBERED_CHUNKS = 1 << 20

_ALPHANUMERIC = string.ascii_letters + string.digits
_NARROW = {chr(ord(character) + 0xFEE0): character for character in _ALPHANUMERIC}
_STRAIGHT = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_INSIDE_NAMES = frozenset("-‐/_.:+&=@#")


@dataclass(frozen=True)
class Language:
    """What was learned from one side of the training text.

    The target is tokenised so that `undo` restores it. The source is also `folded`: each word gets
    its usual case, width and quotes, so that one rule serves all its spellings.
    """

    code: str
    folded: bool
    spacing: Spacing
    segmenter: Segmenter
    units: Units  # of a "learned" segmenter
    casing: Casing

    @classmethod
    def learn(
        cls, lines: Sequence[str], code: str, *, folded: bool, segmenter: Segmenter = "learned"
    ) -> "Language":
        lines = [line for line in map(normalize, lines) if line]
        spacing = find_spacing(lines[:: len(lines) // _SPACING_LINES + 1])
        base = base_language(code)
        if spacing != "unspaced":
            segmenter = "characters"
        elif segmenter == "dictionary" and base not in DICTIONARIES:
            segmenter = "learned"
        blank = cls(code, folded, spacing, segmenter, Units(), Casing(base, (), False))
        chunks: Counter[str] = Counter()
        first: Counter[str] = Counter()
        for of_line in filter(None, map(blank._chunks, lines)):
            chunks.update(of_line)
            first[next(filter(is_word, of_line), of_line[0])] += 1

        runs: Counter[str] = Counter()
        inside_words: Counter[str] = Counter()
        first_words: Counter[str] = Counter()
        for chunk, count in chunks.items():
            if spacing == "unspaced" and is_unspaced(chunk):
                runs[chunk] = count
                first_words["."] += first[chunk]  # a line that starts with no capital
                continue
            starts_line = first[chunk]
            for word in filter(is_word, blank._words(chunk)):
                if starts_line:
                    first_words[word] += starts_line
                if count > starts_line:
                    inside_words[word] += count - starts_line
                starts_line = 0
        units = Units.learn(runs) if segmenter == "learned" else Units()
        return replace(blank, units=units, casing=Casing.learn(base, inside_words, first_words))

    def tokenize(self, line: str) -> str:
        """The line's tokens, with a space between each two."""
        line = normalize(line)
        tokens = " ".join(map(self._tokens_of.__getitem__, self._chunks(line)))
        if not self.folded:
            return self.casing.truecase(tokens)
        if line.istitle():  # in a heading, a capital does not make a name
            return " ".join(self._fold(token, spare_names=False) for token in tokens.split())
        return self.casing.fold_first(tokens)

    def spans(self, tokens: Sequence[str]) -> list[int]:
        """How many characters of the normalised line each token stands for, spaces aside."""
        return [len(token.strip(JOINER + SPACE)) for token in tokens]

    def undo(self, sentences: Sequence[str]) -> str:
        """One line of text, from each of its sentences' tokens."""
        texts = [join_tokens(self.casing.recase(tokens), self.spacing) for tokens in sentences]
        return join_sentences(texts, self.spacing)

    def tools(self) -> list[str]:
        """The packages whose rules or data decide the tokens."""
        dictionary = DICTIONARIES.get(self.casing.language, ())
        segmenter = {"learned": ("sentencepiece",), "dictionary": dictionary}
        return ["unicode-segmentation-rs", *segmenter.get(self.segmenter, ())]

    def stored(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "folded": self.folded,
            "spacing": self.spacing,
            "segmenter": self.segmenter,
            "capitalizes": self.casing.capitalizes,
            "units": self.units.stored(),
            "words": " ".join(self.casing.words),
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Language":
        code, spacing, segmenter = stored["code"], stored["spacing"], stored["segmenter"]
        if spacing not in get_args(Spacing) or segmenter not in get_args(Segmenter):
            raise ValueError(f"{spacing!r} with {segmenter!r} is no way to tokenise")
        casing = Casing(base_language(code), tuple(stored["words"].split()), stored["capitalizes"])
        units = Units.from_stored(stored["units"])
        return cls(code, stored["folded"], spacing, segmenter, units, casing)

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker process, which keeps its own caches from one task to the next."""
        return _restored, (json.dumps(self.stored()),)

    def _chunks(self, line: str) -> list[str]:
        """Stretches whose tokens do not depend on their neighbours, so each is worked out once."""
        if not self.folded:
            line = mark_spaces(line, self.spacing)
        return run_finder(self.segmenter)(line) if self.spacing == "unspaced" else line.split()

    @cached_property
    def _tokens_of(self) -> Remembered[str]:
        return Remembered(self._tokenize_chunk, _REMEMBERED_CHUNKS)

    def _tokenize_chunk(self, chunk: str) -> str:
        if self.spacing == "unspaced" and is_unspaced(chunk):
            return " ".join(self._segment(chunk))
        words = self._words(chunk)
        if len(words) == 1:
            return self._fold(words[0], spare_names=True) if self.folded else words[0]
        if not self.folded:
            return " ".join(mark_joins(words, self.spacing))
        tokens = mark_joins(self._with_unknown_names_whole(words), self.spacing)
        return " ".join(self._fold(token, spare_names=True) for token in tokens)

    def _words(self, chunk: str) -> list[str]:
        if chunk.isascii() and chunk.isalpha():
            return [chunk]
        if self.folded and not chunk.isascii():
            chunk = chunk.translate(self._plain_characters)
        return split_words(chunk, self.casing.language)

    def _with_unknown_names_whole(self, pieces: list[str]) -> list[str]:
        """Jean-Luc or XR-7, if it is new, is one token, which a decoder cannot take apart."""
        joined: list[str] = []
        start = 0
        while start < len(pieces):
            end = start + 1
            while pieces[start][-1].isalnum() and end + 1 < len(pieces):
                if pieces[end] not in _INSIDE_NAMES or not pieces[end + 1][0].isalnum():
                    break
                end += 2
            known = [word for word in pieces[start:end:2] if self.casing.knows(word)]
            is_new = 2 * len(known) < end - start and all(map(str.isdigit, known))
            joined += ["".join(pieces[start:end])] if is_new else pieces[start:end]
            start = end
        return joined

    def _fold(self, token: str, spare_names: bool) -> str:
        word = token.strip(JOINER)
        if spare_names and self.casing.may_be_name(word):
            return token
        return token.replace(word, self.casing.usual(word), 1)

    @cached_property
    def _plain_characters(self) -> dict[int, str]:
        # Without spaces, only its shape tells an opening quote from a closing one.
        return str.maketrans(_NARROW | ({} if self.spacing == "unspaced" else _STRAIGHT))

    @cached_property
    def _segment(self) -> Segment:
        return load_segmenter(self.segmenter, self.casing.language, self.units)


@lru_cache(maxsize=1)
def _restored(stored: str) -> Language:
    return Language.from_stored(json.loads(stored))


@dataclass(frozen=True)
class TokenizedLanguage:
    """Text that the user has tokenised, and that is taken as it is."""

    code: str
    named_brackets: tuple[str, ...] = ()  # such as -LRB-, which the decoder writes as (

    @classmethod
    def learn(cls, lines: Sequence[str], code: str) -> "TokenizedLanguage":
        if all(plain_brackets(line) == line for line in lines):
            return cls(code)
        counts = Counter(token for line in lines for token in split_tokens(line))
        usual = {plain_brackets(token): token for token, _ in reversed(counts.most_common())}
        return cls(code, tuple(sorted(token for plain, token in usual.items() if token != plain)))

    def tokenize(self, line: str) -> str:
        return " ".join(split_tokens(line))

    def spans(self, tokens: Sequence[str]) -> list[int]:
        return [len(normalize(token).replace(" ", "")) for token in tokens]

    def undo(self, sentences: Sequence[str]) -> str:
        tokens = " ".join(filter(None, sentences)).split(" ")
        return " ".join([self._names.get(token, token) for token in tokens])

    def tools(self) -> list[str]:
        return []

    def stored(self) -> dict[str, Any]:
        names = {"named_brackets": list(self.named_brackets)} if self.named_brackets else {}
        return {"code": self.code, "tokenized": True, **names}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "TokenizedLanguage":
        return cls(stored["code"], tuple(stored.get("named_brackets", ())))

    @cached_property
    def _names(self) -> dict[str, str]:
        return {plain_brackets(token): token for token in self.named_brackets}


AnyLanguage = Language | TokenizedLanguage
