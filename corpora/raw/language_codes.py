"""Codes such as en and zh-Hans, and the ones that files' names give."""

import re
from pathlib import PurePath

from corpora.raw.settings import LANGUAGE_CODE

UNKNOWN_LANGUAGE = "und"  # ISO 639's code for it

Languages = tuple[str | None, str | None]  # of the source and the target

_NO_LANGUAGE = re.compile(
    "gz|bz2|xz|zst|txt|tsv|csv|tab|raw|tok|tc|lc|bpe|src|tgt|trg|ref|dev|val|all|in|out", re.I
)


def base_language(code: str) -> str:
    """zh-Hans and zh_CN give zh."""
    return code.replace("_", "-").partition("-")[0].lower()


def same_language(one: str | None, other: str | None) -> bool:
    return bool(one and other and base_language(one) == base_language(other))


def language_of_file(name: str) -> str | None:
    """From train.de, train.de.gz or de.txt."""
    for part in reversed(PurePath(name).name.split(".")):
        if not _NO_LANGUAGE.fullmatch(part):
            is_suffix = f".{part}" in PurePath(name).name
            fits = LANGUAGE_CODE.fullmatch(part) and (is_suffix or len(base_language(part)) == 2)
            return part if fits else None
    return None


def languages_in_name(name: str) -> Languages:
    """From news.de-en.tsv."""
    found = re.search(r"(?:^|[._])([a-z]{2})[-_]([a-z]{2})\.", PurePath(name).name)
    return (found[1], found[2]) if found else (None, None)
