"""One input of a corpus, from a file or from memory: its text and its checksum."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpora._scan import ScanError
from corpora.errors import InputError
from corpora.signatures import head_of
from corpora.text import TextSource, read_blocks, source_name, without_byte_order_marks

Source = TextSource | Iterable[Any]
Items = TypeVar("Items")

_HEAD_CHARACTERS = 1 << 16
_BATCH_LINES = 1000


def excerpt(text: str) -> str:
    """Users' text, short and quoted, for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


class Input:
    """Can be read once. An item in memory is a line, or something that `to_line` makes one of."""

    def __init__(
        self, source: Source, role: str, encoding: str, to_line: Callable[[Any], str]
    ) -> None:
        self._digest = hashlib.sha256()
        self.holds_objects = False  # whether any item so far needed `to_line`
        if isinstance(source, str | os.PathLike):
            self.name = source_name(source)
            blocks = read_blocks(source, encoding, self._digest.update)
        else:
            self.name = f"the {role} given"
            # An NLTK tree is a list of its children, which must not pass for several trees.
            is_one = hasattr(source, "leaves") or not isinstance(source, Iterable)
            blocks = self._blocks_of([source] if is_one else source, to_line)
        head, size = [], 0
        while size < _HEAD_CHARACTERS and (block := next(blocks, "")):
            head.append(block)
            size += len(block)
        self._blocks = chain(head, blocks)
        self.head = head_of("".join(head).split("\n"))

    @property
    def checksum(self) -> str:
        """The SHA-256 of the uncompressed bytes read so far."""
        return self._digest.hexdigest()

    def blocks(self) -> Iterator[str]:
        """Runs of whole lines, each ending in LF."""
        return self._blocks

    def utf8_blocks(self) -> Iterator[bytes]:
        return (block.encode(errors="replace") for block in self._blocks)

    def lines(self) -> Iterator[str]:
        for block in self._blocks:
            yield from block[:-1].split("\n")

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Add this input's name to the scanners' errors."""
        try:
            yield
        except ScanError as error:
            raise InputError(self.name, *error.args) from None

    def _blocks_of(self, items: Iterable[Any], to_line: Callable[[Any], str]) -> Iterator[str]:
        numbered = enumerate(items, 1)
        while batch := list(islice(numbered, _BATCH_LINES)):
            block = "".join([self._line_of(item, number, to_line) for number, item in batch])
            self._digest.update(block.encode())
            yield block

    def _line_of(self, item: Any, number: int, to_line: Callable[[Any], str]) -> str:
        if item is None:
            return "\n"
        try:
            if isinstance(item, str):
                line = item.rstrip("\r\n").replace("\r\n", " ").replace("\n", " ")
                line = without_byte_order_marks(line)
            else:
                line, self.holds_objects = to_line(item), True
            line.encode()  # refuses lone surrogates
        except (TypeError, ValueError) as error:
            raise InputError(self.name, number, str(error)) from None
        return line + "\n"


def require_token(token: object) -> str:
    """Refuse an in-memory word that a file could not hold."""
    if not isinstance(token, str) or not token or " " in token or "\t" in token or "\n" in token:
        raise ValueError(f"{excerpt(str(token))} is not a token: a non-empty str without blanks")
    return token


@dataclass(frozen=True)
class Scanned(Generic[Items]):
    """What an input holds, before it is matched with the others."""

    name: str
    checksum: str
    items: Items
    line: NDArray[np.int32]  # where each item starts
    blank: NDArray[np.bool_]  # whether it is only a blank line

    @property
    def filled(self) -> int:
        """The number of items, without the blank lines at the end."""
        return 0 if self.blank.all() else len(self.blank) - int(np.argmin(self.blank[::-1]))

    @classmethod
    def by_line(cls, source: Input, items: Items, lengths: NDArray[np.int32]) -> "Scanned[Items]":
        """For a format with an item on each line."""
        line = np.arange(1, len(lengths) + 1, dtype=np.int32)
        return cls(source.name, source.checksum, items, line, lengths == 0)
