"""Tokenised text, a sentence on each line."""

from typing import Any

import numpy as np

from corpora._scan import scan_tokens
from corpora.arrays import starts
from corpora.bitext import Sentences
from corpora.dependencies import DependencySentence, as_token
from corpora.errors import InputError
from corpora.inputs import Input, Scanned, Source, require_token
from corpora.signatures import require_text


def open_tokens(source: Source, role: str, encoding: str) -> Input:
    """An item in memory may be a line, a list of tokens, or a tree of which the words are taken."""
    return Input(source, role, encoding, _to_line)


def _to_line(item: Any) -> str:
    if isinstance(item, DependencySentence):
        item = map(as_token, item.forms)
    elif hasattr(item, "leaves"):
        item = item.leaves()
    return " ".join(map(require_token, item))


def scan_token_lines(text: Input) -> Scanned[Sentences]:
    """Words are numbered in order of first use. Lists of tokens are text, whatever they hold."""
    if not text.holds_objects:
        require_text(text.name, text.head)
    words, lengths, word = scan_tokens(text.utf8_blocks())
    return Scanned.by_line(text, Sentences(words, starts(lengths), word), lengths)


def read_token_lines(
    source: Source, encoding: str = "utf-8", role: str = "corpus"
) -> tuple[str, Sentences]:
    """What messages call the source, and its lines, blank ones too. Trees are refused."""
    scanned = scan_token_lines(open_tokens(source, role, encoding))
    lines = scanned.items
    for number, word in enumerate(lines.words):
        if "\r" in word:
            line = int(np.searchsorted(lines.start, np.argmax(lines.word == number), "right"))
            cause = "there is a line break within it; lines must end in LF or CRLF"
            raise InputError(scanned.name, line, cause)
    return scanned.name, lines
