"""A corpus of strings, as tokens or characters. Blank lines are kept, so output lines match."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from corpora.convert import to_tokens
from corpora.text import TextSource, read_lines, source_name
from corpora.tokens import open_tokens, read_token_lines
from stsg.adaptor._text import concatenated

# A path ("-" for standard input), or lines in memory: each a string or a list of tokens.
CorpusSource = TextSource | Iterable[str | Sequence[str]]


@dataclass(frozen=True)
class Corpus:
    lines: Sentences
    source: str  # what messages call it

    def tokens(self, line: int) -> list[str]:
        """A line's tokens; lines count from 0."""
        return to_tokens(self.lines, line)

    def cut_lines(self, cuts: NDArray[Any]) -> Iterator[str]:
        """Each line's tokens, with a space after those that have a cut, but for its last."""
        lines, spaced = self.lines, cuts != 0
        spaced[lines.start[lines.start > 0] - 1] = False
        words = [word + after for word in lines.words for after in ("", " ")]
        return concatenated(Sentences(words, lines.start, 2 * lines.word + spaced))

    def checksum(self) -> str:
        """Of the tokens, so that a file saved another way is the same corpus."""
        digest = hashlib.sha256()
        for line in self.cut_lines(np.ones(len(self.lines.word), bool)):
            digest.update(line.encode(errors="replace") + b"\n")
        return digest.hexdigest()


def read_corpus(
    source: CorpusSource, *, characters: bool = False, encoding: str = "utf-8"
) -> Corpus:
    """Tokens lie between blanks or, with `characters`, are the characters other than blanks."""
    name, lines = read_token_lines(source, encoding)
    return Corpus(as_characters(lines) if characters else lines, name)


def read_text(source: CorpusSource, encoding: str | None, role: str) -> tuple[str, list[str]]:
    """What messages call the source, and its lines as they are."""
    if isinstance(source, str | os.PathLike):
        return source_name(source), list(read_lines(source, encoding))
    text = open_tokens(source, role, "utf-8")
    return text.name, list(text.lines())


def as_characters(lines: Sentences) -> Sentences:
    """Each token is split once. Characters are numbered in order of first use, as tokens are."""
    numbers: dict[str, int] = {}
    spelled = [
        [numbers.setdefault(each, len(numbers)) for each in split_characters(token)]
        for token in lines.words
    ]
    word = np.fromiter(chain.from_iterable(spelled[x] for x in lines.word.tolist()), np.int32)
    ends = np.cumsum(np.array(list(map(len, spelled)), np.int64)[lines.word])
    return Sentences(list(numbers), np.append(0, ends)[lines.start], word)


def split_characters(text: str) -> list[str]:
    """A combining mark stays with the character before it."""
    if text.isascii():
        return list(text)
    characters: list[str] = []
    for character in text:
        if characters and unicodedata.category(character).startswith("M"):
            characters[-1] += character
        else:
            characters.append(character)
    return characters
