"""How a run's last sample differs from the GHKM derivations that it started from."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoder_io.formats.base import word_counts
from decoder_io.formats.escaping import Spelling
from decoder_io.formats.line import Line
from extract.run import Run
from extract.settings import TableOptions
from extract.show.derivation import variable_name, visible
from extract.table.building import build_table
from stsg.synchronous.rules import RuleTable

LARGEST_SIZE = 8  # larger ones are counted with it
_MINIMAL = TableOptions(format="text", compose=1, ghkm_weight=0.0)
_VISIBLE = Spelling(visible, visible, visible, str)
# `visible` leaves no control character in a token, so these can mark up a line.
_NUMBER, _ARROW = "\0", "\1"


class Listed(NamedTuple):
    count: int  # type: ignore[assignment]
    fragment: str
    string: str


class MinimalGrammar:
    """The rules of one derivation of every pair."""

    def __init__(self, table: RuleTable) -> None:
        self._table = table
        self.types, self.uses = len(table), round(float(table.count.sum(dtype=np.float64)))
        variable = f"%s{_NUMBER}%d"
        line = Line(table, _VISIBLE).tree(variable, ("(%s", ")")).text(_ARROW).string(variable)
        self._lines = b"".join(line.blocks()).splitlines()

    def size_shares(self) -> dict[str, NDArray[np.float64]]:
        """For each measure of size, the share of the rule uses at 0, 1, .. LARGEST_SIZE."""
        table = self._table
        string_words = word_counts(table, "string")
        sizes = {
            "tree words": word_counts(table, "tree"),
            "string words": string_words,
            "variables": np.diff(table.string_start) - string_words,
        }
        return {
            name: np.bincount(np.minimum(size, LARGEST_SIZE), table.count, LARGEST_SIZE + 1)
            / self.uses
            for name, size in sizes.items()
        }

    def commonest_not_in(self, other: "MinimalGrammar", most: int) -> list[Listed]:
        theirs = set(other._lines)
        by_count = np.argsort(-self._table.count, kind="stable").tolist()
        listed = []
        for rule in [rule for rule in by_count if self._lines[rule] not in theirs][:most]:
            text = re.sub(
                f"{_NUMBER}([0-9]+)",
                lambda n: variable_name("", int(n[1])),
                self._lines[rule].decode(),
            )
            listed.append(Listed(round(float(self._table.count[rule])), *text.split(_ARROW)))
        return listed


def before_and_after(run: Run) -> tuple[MinimalGrammar, MinimalGrammar]:
    """GHKM's grammar, and that of the last sample."""
    before, after = (replace(run, samples=samples) for samples in ([], run.samples[-1:]))
    return MinimalGrammar(build_table(before, _MINIMAL)), MinimalGrammar(
        build_table(after, _MINIMAL)
    )
