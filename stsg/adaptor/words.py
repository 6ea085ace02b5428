"""The words of running text, and the form in which a morphology knows them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from stsg.adaptor.corpus import split_characters

# A longer run of letters is no word, and is neither learned from nor split.
MAX_LETTERS = 100
_JOINERS = "\u200c\u200d"  # which Persian and the Indic scripts have within words


def word_pattern(lines: Iterable[str]) -> re.Pattern[str]:
    """Matches each word of these lines: letters and their marks, with any apostrophes between."""
    found = sorted({character for line in lines for character in line})
    letters = "".join(x for x in found if unicodedata.category(x)[0] in "LM" or x in _JOINERS)
    return re.compile(f"[a{letters}]+(?:['’][a{letters}]+)*")


@lru_cache(maxsize=1 << 16)
def folded(character: str) -> str:
    """In lower case and in one Unicode form. It stays one token, so positions are kept."""
    return unicodedata.normalize("NFC", character.lower())


def spelling(word: str) -> tuple[str, ...]:
    return tuple(map(folded, split_characters(word)))
