"""Rule tables as other programs write and read them. Light enough for `--help` to import.

Each module here but the shared ones is the format of its name. Its `FORMATS` gives the class for
each direction that it has.
"""

import importlib
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from corpora.direction import Direction
from corpora.errors import StsgError

if TYPE_CHECKING:
    from decoder_io.formats.base import Format
    from stsg.synchronous.rules import RuleTable

_SHARED = ("_lines", "base", "building", "decoder_input", "escaping", "fields", "line")
FORMAT_NAMES = tuple(sorted({each.name for each in pkgutil.iter_modules(__path__)} - {*_SHARED}))


def get_format(name: str, tree_side: str) -> "Format":
    """Raises StsgError for an unknown format, or a direction that its decoder lacks."""
    if name not in FORMAT_NAMES:
        raise StsgError(f"there is no format {name!r}; choose from {', '.join(FORMAT_NAMES)}")
    classes: dict[Direction, type[Format]] = importlib.import_module(f"{__name__}.{name}").FORMATS
    direction = Direction.of(tree_side)
    if direction not in classes:
        sides = " or ".join(each.tree_side for each in classes)
        raise StsgError(f"a {name} table cannot have --tree-side {tree_side}; use {sides}")
    return classes[direction](tree_side)


def read_table(
    path: Path | str, format: str, tree_side: str, features: Sequence[str] = ()
) -> "RuleTable":
    """Load a table, ours or another tool's. A usual feature that it lacks is 0.

    Args:
        path: The table, which may be compressed.
        format: One of `FORMAT_NAMES`.
        tree_side: "source" for tree-to-string rules, or "target" for string-to-tree.
        features: For a table that stsg wrote, its features in order. Without them, unnamed scores
            are taken in the format's usual order, and any further ones are `score_N`.

    >>> _ = Path("grammar").write_text("[NP] ||| casa [JJ,1] ||| [JJ,1] house ||| 0.5\\n")
    >>> (rule,) = read_table("grammar", "joshua", "target")
    >>> rule.tree, rule.string, rule.features["tree_given_string"]
    (['NP', ['JJ'], 'house'], ['casa', 0], -0.5)
    """
    return get_format(format, tree_side).read(Path(path), features)
