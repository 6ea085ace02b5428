"""The Penn Treebank's names for brackets, such as -LRB-, which parsers put in place of words."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from typing import TypeVar

from corpora._transform import renumber
from corpora.bitext import Sentences, Trees

_Items = TypeVar("_Items", Trees, Sentences)

_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
# Lower-casing a parsed corpus turns the names into -lrb- and so on.
_NAME = re.compile(f"-({'|'.join(_BRACKETS)})-", re.IGNORECASE | re.ASCII)
_ROUND = str.maketrans({"(": "-LRB-", ")": "-RRB-"})
_EVERY = str.maketrans({bracket: f"-{name}-" for name, bracket in _BRACKETS.items()})
_ANY_SPELLING = re.compile(rf"[()\[\]{{}}]|{_NAME.pattern}", _NAME.flags)


def plain_brackets(text: str) -> str:
    """A word or a line, with each name replaced by its bracket."""
    return _NAME.sub(lambda name: _BRACKETS[name[1].upper()], text) if "-" in text else text


def named_brackets(text: str) -> str:
    """A word or a label as it can stand in a bracketed tree."""
    return text.translate(_ROUND)


def with_plain_brackets(items: _Items) -> _Items:
    """The same trees or sentences with `plain_brackets` for words. Labels keep their names."""
    words = list(map(plain_brackets, items.words))
    if len(set(words)) == len(words):
        return replace(items, words=words)
    word = items.word.copy()
    return replace(items, words=renumber(word, words), word=word)


def spelled_as(words: Sequence[str], vocabulary: Collection[str]) -> list[str]:
    """The words, each in the vocabulary's spelling if that differs only as a tool's may.

    Parsers name brackets, and macOS stores accents apart from their letters.
    """
    choices = {
        word: _spellings(word)
        for word in words
        if _ANY_SPELLING.search(word) or not unicodedata.is_normalized("NFC", word)
    }
    if not choices:
        return list(words)
    known = vocabulary if isinstance(vocabulary, Set | Mapping) else set(vocabulary)
    chosen = {
        word: next((each for each in spellings if each in known), word)
        for word, spellings in choices.items()
    }
    return [chosen.get(word, word) for word in words]


def _spellings(word: str) -> list[str]:
    plain = plain_brackets(word)
    named = plain.translate(_EVERY)
    lowered = _NAME.sub(lambda name: name[0].lower(), named)
    return [word, plain, named, named_brackets(plain), lowered, unicodedata.normalize("NFC", word)]
