"""Gathers rules, one at a time, into a RuleTable."""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpora.direction import Direction
from stsg.synchronous.rules import (
    CLOSE,
    KIND_BITS,
    OPEN,
    USUAL_FEATURES,
    VARIABLE,
    WORD,
    Rule,
    RuleTable,
)

_KIND = (1 << KIND_BITS) - 1
_LEAST_UNKNOWN_SHARE = 0.03
_Value = TypeVar("_Value")


class Memo(dict[str, _Value]):
    """A function's results by argument. `map(memo.__getitem__, ..)` then runs at C's speed."""

    def __init__(self, function: Callable[[str], _Value]) -> None:
        self._function = function

    def __missing__(self, key: str) -> _Value:
        value = self[key] = self._function(key)
        return value

    def each(self, keys: Iterable[str]) -> list[_Value]:
        return list(map(self.__getitem__, keys))


def leaves(fragment: Iterable[int]) -> list[int]:
    return [token for token in fragment if token & _KIND in (WORD, VARIABLE)]


def is_variable(token: int) -> bool:
    return token & _KIND == VARIABLE


class _Rows:
    def __init__(self) -> None:
        self._start = array("q", [0])
        self._items = array("i")

    def add(self, row: list[int]) -> None:
        self._items.fromlist(row)
        self._start.append(len(self._items))

    def arrays(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        return np.asarray(self._start, np.int64), np.asarray(self._items, np.int32)


class TableBuilder:
    """Numbers the tokens, checks each rule, and puts the rules in a table's order."""

    def __init__(self, tree_side: str, unescape: Callable[[str], str] = str) -> None:
        self._tree_is_source = Direction.of(tree_side).reads_trees
        self._unescape = unescape
        self._labels: dict[str, int] = {}
        self._tree_words: dict[str, int] = {}
        self._string_words: dict[str, int] = {}
        self._fragments, self._strings, self._links = _Rows(), _Rows(), _Rows()
        self._counts = array("f")
        self._features: dict[str, array[float]] = {name: array("f") for name in USUAL_FEATURES}
        self._sources: dict[Hashable, int] = {}
        self._source = array("q")

    def node(self, label: str) -> int:
        return self._number(self._labels, label) << KIND_BITS | OPEN

    def variable(self, label: str) -> int:
        return self._number(self._labels, label) << KIND_BITS | VARIABLE

    def tree_word(self, word: str) -> int:
        return self._number(self._tree_words, word) << KIND_BITS | WORD

    def string_word(self, word: str) -> int:
        return self._number(self._string_words, word)

    def _number(self, vocabulary: dict[str, int], token: str) -> int:
        if not token:
            raise ValueError("a word or label is empty")
        return vocabulary.setdefault(self._unescape(token), len(vocabulary))

    def add(
        self,
        fragment: list[int],
        string: list[int],
        links: Iterable[tuple[int, int]],
        features: Iterable[tuple[str, float]],
        counts: Sequence[float] = (1, 0, 0),
    ) -> None:
        """Adds a rule in the table's own coding, with its count, its tree's and its string's.

        Links at variables are dropped. A feature that a rule lacks is 0. Kernels will index by
        what is stored here, so a malformed rule raises ValueError.
        """
        tree_leaves = _checked_leaves(fragment)
        labels = [token for token in tree_leaves if token & _KIND == VARIABLE]
        order = [~symbol for symbol in string if symbol < 0]
        if not string or sorted(order) != list(range(len(labels))):
            raise ValueError("the string side is empty, or has other variables than the tree")
        self._fragments.add(fragment)
        self._strings.add(string)
        self._links.add(
            [
                leaf << 16 | position
                for leaf, position in links
                if tree_leaves[leaf] & _KIND == WORD and string[position] >= 0
            ]
        )
        if not self._tree_is_source:
            # Variables are told apart by label, not by where they go in the tree.
            source = [symbol if symbol >= 0 else ~labels[~symbol] for symbol in string]
        key = array("i", fragment if self._tree_is_source else source).tobytes()
        self._source.append(self._sources.setdefault(key, len(self._sources)))
        count, tree_count, string_count = counts
        self._counts.extend((count, tree_count, string_count))
        rule = len(self._source) - 1
        for name, value in features:
            column = self._features.get(name)
            if column is None or len(column) != rule:
                column = self._padded(name, rule)
            column.append(value)

    def _padded(self, name: str, length: int) -> "array[float]":
        column = self._features.setdefault(name, array("f"))
        if len(column) > length:
            raise ValueError(f"the feature {name} is given twice")
        column.frombytes(bytes(column.itemsize * (length - len(column))))
        return column

    def add_rule(self, rule: Rule) -> None:
        string = [~s if isinstance(s, int) else self.string_word(s) for s in rule.string]
        fragment = list(self._flatten(rule.tree))
        self.add(fragment, string, rule.links, rule.features.items(), (rule.count, 0, 0))

    def _flatten(self, tree: list[Any]) -> Iterator[int]:
        pending: list[Any] = [tree]
        while pending:
            item = pending.pop()
            if item is None:
                yield CLOSE
            elif isinstance(item, str):
                yield self.tree_word(item)
            elif len(item) == 1:
                yield self.variable(item[0])
            else:
                yield self.node(item[0])
                pending += [None, *item[:0:-1]]

    def table(self) -> RuleTable:
        size = len(self._source)
        count, tree_count, string_count = np.asarray(self._counts, np.float32).reshape(-1, 3).T
        table = RuleTable(
            list(self._labels),
            list(self._tree_words),
            list(self._string_words),
            *self._fragments.arrays(),
            *self._strings.arrays(),
            *self._links.arrays(),
            count=count,
            tree_count=np.maximum(tree_count, count),
            string_count=np.maximum(string_count, count),
            features={name: np.asarray(self._padded(name, size)) for name in self._features},
        )
        table = table.select(np.lexsort((-count, np.asarray(self._source))))
        return replace(table, unknown_word_labels=_labels_of_rare_words(table))


def _checked_leaves(fragment: list[int]) -> list[int]:
    found = []
    depth = roots = 0
    for token in fragment:
        kind = token & _KIND
        roots += depth <= 0
        if kind == OPEN:
            depth += 1
        elif kind == CLOSE:
            depth -= 1
        else:
            found.append(token)
    if depth or roots != 1 or not found or fragment[0] & _KIND != OPEN:
        raise ValueError("the tree side is not one bracketed fragment")
    return found


def _labels_of_rare_words(table: RuleTable) -> Mapping[str, float]:
    """The roots of the smallest rules for one string word, seen once, and one tree word."""
    rare = (np.diff(table.string_start) == 1) & (np.diff(table.fragment_start) == 3)
    rare &= (table.string[table.string_start[:-1]] >= 0) & (table.count <= 1)
    roots = Counter((table.fragment[table.fragment_start[:-1][rare]] >> KIND_BITS).tolist())
    shares = {table.labels[root]: count / roots.total() for root, count in roots.most_common()}
    return {label: share for label, share in shares.items() if share >= _LEAST_UNKNOWN_SHARE}


def table_from_rules(rules: Iterable[Rule], tree_side: str = "source") -> RuleTable:
    """A table of spelled-out rules. Each side's count is taken to be the rule's own."""
    builder = TableBuilder(tree_side)
    for rule in rules:
        builder.add_rule(rule)
    return builder.table()
