"""Files of segmented words, as the shared tasks on morphology have them.

walked <tab> walk @@ed [<tab> ..]            SIGMORPHON 2022
walked <tab> walk ed, walked                 Morpho Challenge 2005 and MorphAGram
walked <tab> walk:walk_V ed:+PAST ~:+3SG     Morpho Challenge 2010, where ~ is an empty morph
"""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from corpora.errors import InputError
from corpora.inputs import excerpt
from corpora.text import split_tokens
from stsg.adaptor.settings import MARKER

_LABELLED = re.compile(r"((?:\\.|[^\\:])*):.*")
_ALTERNATIVES = re.compile(r"(?<!\\),")


class Entry(NamedTuple):
    line: int  # from 1
    analyses: list[list[str]]  # one or more, each a list of morphs that spells the word

    @property
    def word(self) -> str:
        return "".join(self.analyses[0])


def read_analyses(name: str, lines: Sequence[str]) -> list[Entry] | None:
    """None unless the lines are such a table. Only analyses that spell their word are kept."""
    rows = [(number, line.split("\t")) for number, line in enumerate(lines, 1) if line.strip()]
    if 2 * sum(len(row) > 1 for _, row in rows) <= len(rows):
        return None
    entries = [Entry(number, _spelling(*row[:2]) if row[1:] else []) for number, row in rows]
    unspelled = [entry.line for entry in entries if not entry.analyses]
    if 2 * len(unspelled) > len(rows) and not any(MARKER in line for line in lines):
        # Unless it has alternatives or labels, it is segments with tabs between them.
        if not any(re.search(r"\t.*(, |\S:\S)", line) for line in lines):
            return None
        cause = f"{excerpt(lines[unspelled[0] - 1])} does not spell its word, and most lines do not"
        raise InputError(name, unspelled[0], f"{cause}; boundaries need surface segmentations")
    if unspelled:
        logging.getLogger(__name__).warning(
            f"{name}: {len(unspelled):,} of its {len(rows):,} words have no analysis that spells "
            f"them, first on line {unspelled[0]}; they are left out"
        )
    return [entry for entry in entries if entry.analyses]


def morphs_of(text: str) -> list[str]:
    """Parted by blanks, and perhaps marked as in `walk @@ed` or `walk@@ ed`."""
    return split_tokens(text.replace(f" {MARKER}", " ").replace(f"{MARKER} ", " "))


def _spelling(word: str, text: str) -> list[list[str]]:
    """A word may have a comma or a colon itself, so each way of reading the text is tried."""
    word, found = "".join(word.split()), []
    for alternative in [text, *_ALTERNATIVES.split(text)]:
        morphs = morphs_of(" ".join(alternative.split()))
        surfaces = (match[1] if (match := _LABELLED.fullmatch(x)) else x for x in morphs)
        unlabelled = [re.sub(r"\\(.)", r"\1", x) for x in surfaces if x not in ("~", "")]
        found += [each for each in (morphs, unlabelled) if each and "".join(each) == word]
    return [list(each) for each in dict.fromkeys(map(tuple, found))]
