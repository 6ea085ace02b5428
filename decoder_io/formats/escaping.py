"""Reversible spellings for tokens that a format would take for syntax."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

Spell = Callable[[str], str]

# Every format splits on some of these. They are ASCII, so an entity's number is small.
_CONTROLS = r"[\x00-\x20\x7f]"
_NUMBER = r"(?:[0-9]|[1-9][0-9]|1[01][0-9]|12[0-7]);"


class Entities:
    """Writes an ASCII character as `&#NN;`, or under its name if it has one.

    `mark` stands in place of the `#`.
    """

    def __init__(self, names: Mapping[str, str] | None = None, mark: str = "#") -> None:
        self._names = dict(names or {})
        self._mark = mark
        self._characters = {entity: character for character, entity in self._names.items()}
        self._entity = re.compile("|".join([f"&{mark}{_NUMBER}", *self._characters]))

    def escaping(self, *patterns: str) -> Spell:
        """Escapes each character that a pattern matches, and whatever looks escaped already."""
        escaped = f"&(?={self._mark}{_NUMBER})"
        special = re.compile("|".join([escaped, _CONTROLS, *patterns]), re.DOTALL)

        def escape(token: str) -> str:
            # Few tokens need it, and a search alone is the faster.
            return special.sub(self._escape, token) if special.search(token) else token

        return escape

    def unescape(self, text: str) -> str:
        return self._entity.sub(self._unescape, text)

    def _escape(self, match: re.Match[str]) -> str:
        return self._names.get(match[0]) or f"&{self._mark}{ord(match[0])};"

    def _unescape(self, match: re.Match[str]) -> str:
        return self._characters.get(match[0]) or chr(int(match[0][1 + len(self._mark) : -1]))


class Spelling(NamedTuple):
    """How one format spells each kind of token. `undo` reverses all three."""

    label: Spell
    tree_word: Spell
    string_word: Spell
    undo: Spell


NUMBERED = Entities()

# Patterns that several formats share.
FIELD_SEPARATOR = r"\|(?=\|\|)"
BRACKETED_WORD = r"^\[(?=.*\]\Z)"
SENTENCE_MARK = r"^<(?=/?s>\Z)"
# A line that starts so is taken for SGML, a lattice or JSON. cdec skips the word <eps>.
INPUT_MARKUP = r"""^(?:<(?=(?i:seg)|eps>)|\((?=\(\(')|\{(?="rules))"""
