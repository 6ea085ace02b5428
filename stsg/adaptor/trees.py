"""Analyses on the way out. A tree is a flat list of brackets, as it may be thousands deep."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor._text import Unfolder, concatenated
from stsg.adaptor.grammar import Grammar
from stsg.adaptor.py_cfg import escaped

if TYPE_CHECKING:
    from nltk import Tree


class Open(NamedTuple):
    label: str
    customers: int = 0  # at the node's table; 0 unless it is adapted


CLOSE = None
Brackets = list[Open | str | None]  # an Open, a token or CLOSE; a blank line has none

_LINES_AT_ONCE = 1000


@dataclass(frozen=True)
class NumberedTrees:
    """Tree i is the `brackets` with the `numbers` from `start[i]` to `start[i + 1]`."""

    brackets: Brackets
    start: NDArray[np.int64]
    numbers: NDArray[np.int32]

    def __iter__(self) -> Iterator[Brackets]:
        for first, end in pairwise(self.start.tolist()):
            yield [self.brackets[number] for number in self.numbers[first:end].tolist()]


class TreeMaker:
    """From derivations. The grammar's hidden symbols are left out."""

    def __init__(self, grammar: Grammar) -> None:
        self._labels = [name for name in grammar.rules_of if name not in grammar.hidden]
        number = {name: place for place, name in enumerate(self._labels)}
        self._unfolder = Unfolder(
            [number.get(rule.parent, -1) for rule in grammar.rules],
            [[isinstance(child, str) for child in rule.children] for rule in grammar.rules],
        )

    def from_arrays(
        self,
        lines: Sentences,
        first: NDArray[np.int64],
        rule: NDArray[np.int32],
        customers: NDArray[np.int64],
    ) -> NumberedTrees:
        """Line i has the nodes from `first[i]` to `first[i + 1]`, in preorder, or none."""
        start, numbers, opened = self._unfolder.unfold(lines, first, rule, customers)
        opens = [Open(self._labels[label], count) for label, count in opened]
        return NumberedTrees([*lines.words, CLOSE, *opens], start, numbers)

    def from_lists(
        self, lines: Sentences, nodes: Callable[[int], list[tuple[int, int]] | None]
    ) -> Iterator[Brackets]:
        """`nodes` gives a line's (rule, customers) pairs."""
        for low in range(0, len(lines), _LINES_AT_ONCE):
            some = replace(lines, start=lines.start[low : low + _LINES_AT_ONCE + 1])
            lists = [nodes(low + line) or [] for line in range(len(some))]
            first = np.cumsum([0, *map(len, lists)], dtype=np.int64)
            flat = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), np.int64)
            yield from self.from_arrays(some, first, flat[::2].astype(np.int32), flat[1::2].copy())


def flat_tree(grammar: Grammar, tokens: Sequence[str]) -> Brackets:
    """For a string that the grammar does not derive."""
    return [Open(grammar.start), *tokens, CLOSE] if tokens else []


def format_tree(tree: Brackets, compact: bool = False) -> str:
    """As py-cfg prints it. A compact tree has only the adapted nodes, without their counts."""
    return "".join(map(_text, _adapted_only(tree) if compact else tree))[1:]


@lru_cache(maxsize=1 << 16)
def _text(bracket: Open | str | None) -> str:
    if bracket is None:
        return ")"
    if isinstance(bracket, str):
        return " " + escaped(bracket)
    return f" ({escaped(bracket.label)}" + (f"#{bracket.customers}" if bracket.customers else "")


def _adapted_only(tree: Brackets) -> Iterator[Open | str | None]:
    shown: list[bool] = []
    for each in tree:
        if isinstance(each, Open):
            shown.append(bool(each.customers))
            if each.customers:
                yield Open(each.label)
        elif each is not CLOSE or shown.pop():
            yield each


def format_trees(trees: Iterable[Brackets], compact: bool) -> Iterator[str]:
    if isinstance(trees, NumberedTrees) and not compact:
        texts = list(map(_text, trees.brackets))
        return (line[1:] for line in concatenated(Sentences(texts, trees.start, trees.numbers)))
    return (format_tree(tree, compact) for tree in trees)


def to_nltk(tree: Brackets) -> "Tree | None":
    """None for a blank line."""
    from nltk import Tree

    path = [Tree("", [])]
    for each in tree:
        if each is None:
            path.pop()
        elif isinstance(each, str):
            path[-1].append(each)
        else:
            path.append(Tree(each.label, []))
            path[-2].append(path[-1])
    return path[0][0] if tree else None
