"""The two directions in which a table of trees and strings can translate."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from corpora.errors import StsgError

TreeSide = Literal["target", "source"]
Side = Literal["tree", "string"]
_Thing = TypeVar("_Thing")


@dataclass(frozen=True)
class Direction:
    """`tree_side` is its name in options and stored files."""

    tree_side: TreeSide
    source: Side
    target: Side

    @staticmethod
    def of(tree_side: str) -> "Direction":
        for direction in (STRING_TO_TREE, TREE_TO_STRING):
            if direction.tree_side == tree_side:
                return direction
        raise StsgError(f"--tree-side must be one of target, source, not {tree_side!r}")

    @property
    def reads_trees(self) -> bool:
        """Whether a decoder matches the input's tree. Otherwise it parses the input's words."""
        return self.source == "tree"

    def orient(self, of_tree: _Thing, of_string: _Thing) -> tuple[_Thing, _Thing]:
        """The source's and then the target's. Given those, it returns the tree's and string's."""
        return (of_tree, of_string) if self.reads_trees else (of_string, of_tree)

    def __str__(self) -> str:
        return f"{self.source}-to-{self.target}"


TREE_TO_STRING = Direction("source", "tree", "string")
STRING_TO_TREE = Direction("target", "string", "tree")
