"""The scored rule table, as flat integer arrays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import gather_rows, own_words

if TYPE_CHECKING:
    from nltk import Tree

# A fragment is its bracketing, one token a symbol: `id << KIND_BITS | kind`.
# (NP NP₀ (IN of)) is OPEN(NP) VARIABLE(NP) OPEN(IN) WORD(of) CLOSE CLOSE.
KIND_BITS = 2
OPEN, CLOSE, WORD, VARIABLE = range(4)

# The features that every table has, as natural logarithms. A table may have more.
USUAL_FEATURES = (
    "string_given_tree",
    "tree_given_string",
    "lexical_string_given_tree",
    "lexical_tree_given_string",
    "rule_given_root",
)


@dataclass(frozen=True)
class RuleShape:
    """What a decoder can tell apart and apply, and so how rules are counted for it."""

    flat: bool = False  # keep only a fragment's root and leaves, merging rules that then agree
    unary: bool = True  # False composes away every rule whose string side is a lone variable
    adjacent: bool = True  # False drops every rule whose string has two variables side by side


@dataclass(frozen=True)
class JoinLimits:
    """How large a rule joined from several may be. Minimal rules have no limits."""

    rules: int
    variables: int
    words: int  # on each side


class Rule(NamedTuple):
    """One rule, spelled out: a node is `[label, child..]`, a variable `[label]` or its number."""

    tree: list[Any]
    string: list[str | int]
    links: list[tuple[int, int]]
    count: float  # type: ignore[assignment]
    features: dict[str, float]

    def to_nltk(self) -> "Tree":
        """The fragment. A variable is a node without children."""
        from nltk import Tree

        def node(part: Any) -> Any:
            return part if isinstance(part, str) else Tree(part[0], list(map(node, part[1:])))

        return node(self.tree)


@dataclass(frozen=True)
class RuleTable:
    """Distinct rules. Rule i lies at `[x_start[i], x_start[i + 1])` in each ragged array x.

    Rules with the same source side are adjacent, the most frequent first. Neither side is empty.
    """

    labels: list[str]
    tree_words: list[str]
    string_words: list[str]
    fragment_start: NDArray[np.int64]
    fragment: NDArray[np.int32]
    string_start: NDArray[np.int64]
    string: NDArray[np.int32]  # a word's id, or ~k for the fragment's k-th variable from the left
    links_start: NDArray[np.int64]
    # Word links as `leaf << 16 | string position`; both count words and variables, from 0.
    links: NDArray[np.int32]
    count: NDArray[np.float32]
    tree_count: NDArray[np.float32]  # of all rules with this fragment, pruned ones too
    string_count: NDArray[np.float32]  # likewise, with this string side
    features: Mapping[str, NDArray[np.float32]]
    # For each label, its share of the string words seen once: the labels for an unknown word.
    unknown_word_labels: Mapping[str, float] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.count)

    def __iter__(self) -> Iterator[Rule]:
        return map(self.rule, range(len(self)))

    def rule(self, index: int) -> Rule:
        """Spell out one rule."""
        stack: list[list[Any]] = [[]]
        for token in _row(self.fragment_start, self.fragment, index):
            symbol, kind = divmod(token, 1 << KIND_BITS)
            if kind == OPEN:
                stack.append([self.labels[symbol]])
            elif kind == CLOSE:
                stack[-2].append(stack.pop())
            else:
                stack[-1].append(self.tree_words[symbol] if kind == WORD else [self.labels[symbol]])
        string = _row(self.string_start, self.string, index)
        return Rule(
            tree=stack[0][0],
            string=[self.string_words[symbol] if symbol >= 0 else ~symbol for symbol in string],
            links=[divmod(link, 1 << 16) for link in _row(self.links_start, self.links, index)],
            count=float(self.count[index]),
            features={name: float(values[index]) for name, values in self.features.items()},
        )

    def select(self, rules: NDArray[np.intp]) -> "RuleTable":
        """The rules with these indices, in this order, with their scores unchanged."""
        fragment_start, fragment = gather_rows(self.fragment_start, self.fragment, rules)
        string_start, string = gather_rows(self.string_start, self.string, rules)
        links_start, links = gather_rows(self.links_start, self.links, rules)
        return replace(
            self,
            fragment_start=fragment_start,
            fragment=fragment,
            string_start=string_start,
            string=string,
            links_start=links_start,
            links=links,
            count=self.count[rules],
            tree_count=self.tree_count[rules],
            string_count=self.string_count[rules],
            features={name: values[rules] for name, values in self.features.items()},
        )

    @staticmethod
    def joined(tables: Iterable["RuleTable"]) -> "RuleTable":
        """The rules of tables that have the same vocabularies and features, one after another.

        Columns grow in place, so tables that come from a generator are never all held twice.
        """
        rest = iter(tables)
        first = next(rest)
        arrays = {
            name: value for name, value in vars(first).items() if isinstance(value, np.ndarray)
        }
        columns: dict[str, Any] = {name: value.copy() for name, value in arrays.items()}
        features = {name: values.copy() for name, values in first.features.items()}
        for table in rest:
            for name, column in columns.items():
                more = getattr(table, name)
                _extend(column, more[1:] + column[-1] if name.endswith("_start") else more)
            for name, column in features.items():
                _extend(column, table.features[name])
        return replace(first, **columns, features=features)

    def roots(self) -> NDArray[np.int32]:
        """Each rule's root label."""
        return self.fragment[self.fragment_start[:-1]] >> KIND_BITS

    def with_own_words(self) -> "RuleTable":
        """The same rules, with only the words that they use in the vocabularies."""
        fragment, tree_words = own_words(self.fragment, self.tree_words, KIND_BITS, WORD)
        string, string_words = own_words(self.string, self.string_words)
        return replace(
            self, tree_words=tree_words, string_words=string_words, fragment=fragment, string=string
        )


def _extend(column: NDArray[Any], more: NDArray[Any]) -> None:
    """The system moves a large array's pages, where a copy would need twice the memory."""
    known = len(column)
    column.resize(known + len(more), refcheck=False)
    column[known:] = more


def _row(start: NDArray[np.int64], items: NDArray[np.int32], index: int) -> list[int]:
    row: list[int] = items[start[index] : start[index + 1]].tolist()
    return row
