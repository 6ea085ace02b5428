"""What the aligner sees in a word: its normal form, its stems and its letters.

It goes by each character's Unicode properties, so it needs no word about the language.
"""

import re
import unicodedata
import zlib
from functools import cache
from itertools import groupby

from corpora.brackets import plain_brackets

_STEM_LETTERS = 4
_MOST_STEMS = 8
_ACCENTS = re.compile("[\u0300-\u036f]")
_DIGIT = re.compile(r"\d")


def normal_form(word: str) -> str:
    """Words with one normal form are one word. It ignores case and width."""
    return unicodedata.normalize("NFKC", plain_brackets(word)).lower()


def stems(word: str) -> list[str]:
    """Its Han characters, or else each number and the beginning of each run of letters."""
    if word.isascii() and word.isalpha():
        return [word[:_STEM_LETTERS]]
    found = [character for character in word if _kind(character) == "han"] or [
        "".join(run)[: _STEM_LETTERS if kind == "letter" else None]
        for kind, run in groupby(_unaccented(word), _kind)
        if kind != "other"
    ]
    return found[:_MOST_STEMS] or [word]


def letters(word: str) -> list[int]:
    """What is compared in two spellings. A number is one letter, as 1563 is nothing like 1564."""
    if digits := _DIGIT.findall(word):
        # Negative, so that it is no character.
        return [-1 - zlib.crc32(bytes(map(int, digits))) // 2]
    return list(map(ord, _unaccented(word))) or [0]


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))


@cache
def _kind(character: str) -> str:
    if unicodedata.name(character, "").startswith("CJK UNIFIED"):
        return "han"
    if character.isdecimal():
        return "digit"
    # Many scripts write their vowels as marks.
    return "letter" if unicodedata.category(character)[0] in "LM" else "other"
