"""The layout of one line of a table, described part by part and then spelled by the kernel."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from corpora.remembered import Remembered
from decoder_io.formats._lines import LineWriter
from decoder_io.formats.escaping import Spell, Spelling
from stsg.synchronous.rules import RuleTable

_RULES_IN_A_BLOCK = 2000  # so few that their text stays in the processor's cache
_MOST_WORDS = 1 << 17


def _fill(template: str, tokens: Iterable[str]) -> list[bytes]:
    return [template.replace("%s", token).encode() for token in tokens]


@lru_cache(2)
def _word_speller(template: str, spell: Spell) -> Callable[[str], bytes]:
    """It remembers, since each block of a table has much the same words."""
    spelled = Remembered(lambda word: template.replace("%s", spell(word)).encode(), _MOST_WORDS)
    return spelled.__getitem__


class Line:
    """In a template, `%s` stands for the word or label, and `%d` for a variable's number.

    Variables are numbered from `first_number`, in the tree's order or else the string's.
    """

    def __init__(
        self,
        table: RuleTable,
        spelling: Spelling,
        *,
        number_by_string: bool = False,
        first_number: int = 0,
    ) -> None:
        self._table = table
        self._spelling = spelling
        self._labels = list(map(spelling.label, table.labels))
        self._writer = LineWriter(table, number_by_string, first_number)

    def text(self, text: str) -> Self:
        self._writer.add_text(text.encode())
        return self

    def field(self) -> Self:
        return self.text(" ||| ")

    def root(self, template: str) -> Self:
        self._writer.add_root(_fill(template, self._labels))
        return self

    def tree(
        self, variable: str, node: tuple[str, str] | None, word: str = "%s", separator: str = " "
    ) -> Self:
        """The fragment. `node` opens and closes a node; without it, just the leaves."""
        words = list(map(_word_speller(word, self._spelling.tree_word), self._table.tree_words))
        opens, close = (_fill(node[0], self._labels), node[1].encode()) if node else ([], b"")
        self._writer.add_side(
            True, separator.encode(), words, *self._variables(variable), opens, close
        )
        return self

    def string(self, variable: str, word: str = "%s", separator: str = " ") -> Self:
        words = list(map(_word_speller(word, self._spelling.string_word), self._table.string_words))
        self._writer.add_side(False, separator.encode(), words, *self._variables(variable), [], b"")
        return self

    def numbers(
        self, columns: Mapping[str, NDArray[Any]], name: str = "", exponentiate: bool = False
    ) -> Self:
        """The columns, separated by spaces, each after the template `name` filled with its key."""
        for index, (key, values) in enumerate(columns.items()):
            self.text(" " * (index > 0) + name.replace("%s", key))
            self.number(values, exponentiate)
        return self

    def number(self, values: NDArray[Any], exponentiate: bool = False) -> Self:
        column = np.ascontiguousarray(values, np.float32)
        if len(column) != len(self._table) or not np.isfinite(column).all():
            raise ValueError("a column needs one finite number for each rule")
        self._writer.add_number(column, exponentiate)
        return self

    def links(
        self,
        *,
        string_first: bool,
        link_variables: bool = False,
        count_variables: bool = True,
        link: str = "%d-%d",
        separator: str = " ",
    ) -> Self:
        """The word links, and the variables' own if asked. Positions may skip the variables."""
        pieces = [piece.encode() for piece in (*link.split("%d"), separator)]
        self._writer.add_links(pieces, string_first, link_variables, count_variables)
        return self

    def blocks(self) -> Iterator[bytes]:
        """The whole table as UTF-8, some thousands of lines at a time."""
        size = len(self._table)
        for first in range(0, size, _RULES_IN_A_BLOCK):
            yield self._writer.lines(first, min(first + _RULES_IN_A_BLOCK, size))

    def column(self) -> Any:
        """The whole table as an Arrow column of lines, without their newlines."""
        import pyarrow as pa

        chunks = [pa.array(block.split(b"\n")[:-1], pa.large_string()) for block in self.blocks()]
        return pa.chunked_array(chunks, pa.large_string())

    def _variables(self, template: str) -> tuple[list[bytes], list[bytes]]:
        before, numbered, after = template.partition("%d")
        return _fill(before, self._labels), _fill(after, self._labels) if numbered else []
