"""A rule table turned to face one direction of translation."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora import scratch
from corpora.arrays import gather_rows, tree_yields
from corpora.bitext import ROOT_LABEL, Sentences, Trees
from corpora.direction import Direction, TreeSide
from corpora.errors import StsgError
from corpora.workers import Workers
from decoder_io._sieve import Sieve
from decoder_io.decoder._index import lexical_rules, sort_by_path, string_to_tree_sides
from decoder_io.ngram.vocabulary import ABSENT, Vocabulary
from decoder_io.weights import CLASS_LM, DECODER_FEATURES, LOOSE_FEATURES
from stsg.runs.archives import load_archive, save_archive
from stsg.runs.files import Format
from stsg.synchronous.rules import CLOSE, KIND_BITS, OPEN, WORD, RuleShape, RuleTable

_FORMAT = Format("stsg-grammar", 2)  # version 1 lacks the indexes
_FACTS = ("tree_side", "labels", "source_words", "target_words", "unknown_word_labels")
_ARRAYS = ("label", "source_start", "source", "target_start", "target")
_INDEX_ARRAYS = ("order", "shared", "parting")
_MOST_LOOSE_VARIABLES = 2  # each multiplies the ways to match


def shape_for(tree_side: TreeSide) -> RuleShape:
    """The chart parser sees only a fragment's leaves, and applies no unary rule."""
    return RuleShape() if Direction.of(tree_side).reads_trees else RuleShape(flat=True, unary=False)


class Index(NamedTuple):
    """Rules sorted by their paths, which makes a trie: see _index.pxd."""

    order: NDArray[np.int32]
    shared: NDArray[np.int32]  # the steps that each has in common with the one before
    parting: NDArray[np.uint32]  # its next step
    flat: bool


@dataclass(frozen=True)
class Grammar:
    """Rule i lies at `[x_start[i], x_start[i + 1])` in each ragged array x, as in its table."""

    tree_side: TreeSide
    labels: list[str]
    source_words: list[str]
    target_words: list[str]
    label: NDArray[np.int32]
    source_start: NDArray[np.int64]
    source: NDArray[np.int32]  # symbols as in a RuleTable's fragment; a string has no brackets
    target_start: NDArray[np.int64]
    target: NDArray[np.int32]  # a word's id, or ~k for the source's k-th variable from the left
    features: Mapping[str, NDArray[np.float32]]
    unknown_word_labels: Mapping[str, float]
    _indexes: list[Index] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def from_table(cls, table: RuleTable, tree_side: TreeSide) -> "Grammar":
        direction = Direction.of(tree_side)
        features = {name: np.ascontiguousarray(v, np.float32) for name, v in table.features.items()}
        for name, values in features.items():
            if name in (*DECODER_FEATURES, *LOOSE_FEATURES, CLASS_LM):
                raise StsgError(f"the table's feature {name!r} is the decoder's own; rename it")
            if not np.isfinite(values).all():
                raise StsgError(f"the table's feature {name!r} is not always a finite number")
        source_words, target_words = direction.orient(table.tree_words, table.string_words)
        if direction.reads_trees:
            source_start, source = table.fragment_start, table.fragment
            target_start, target = table.string_start, table.string
        else:
            source_start = table.string_start
            source, target_start, target = string_to_tree_sides(table)
        return cls(
            tree_side=tree_side,
            labels=table.labels,
            source_words=source_words,
            target_words=target_words,
            label=table.roots(),
            source_start=source_start,
            source=source,
            target_start=target_start,
            target=target,
            features=features,
            unknown_word_labels=dict(table.unknown_word_labels),
        )

    @staticmethod
    def joined(parts: Iterable["Grammar"]) -> "Grammar":
        """The rules of parts that differ in nothing else, as scratch. One is held at a time."""
        rest = iter(parts)
        first = next(rest)
        columns = {name: scratch.Growing(x.dtype) for name, x in first._arrays().items()}
        ends: dict[str, int] = {}
        for part in chain([first], rest):
            for name, more in part._arrays().items():
                if name.endswith("_start"):
                    more = more[1:] + ends[name] if name in ends else more
                    ends[name] = int(more[-1]) if len(more) else ends[name]
                columns[name].extend(more)
        return Grammar._of(first._facts(), {name: x.array() for name, x in columns.items()})

    def usable_for(self, source: Trees | Sentences) -> "Grammar":
        """Fewer rules, which translate this input as all of them do."""
        text = tree_yields(source) if isinstance(source, Trees) else source
        sieve = Sieve(Vocabulary(self.source_words).places(text.words)[text.word])
        rules = sieve.passing(self.source_start, self.source)
        source_start, symbols = gather_rows(self.source_start, self.source, rules)
        target_start, target = gather_rows(self.target_start, self.target, rules)
        return replace(
            self,
            label=self.label[rules],
            source_start=source_start,
            source=symbols,
            target_start=target_start,
            target=target,
            features={name: values[rules] for name, values in self.features.items()},
        )

    def indexes(self, loose: bool, threads: int = 1) -> list[Index]:
        """Of whole source sides and, to match trees loosely, of leaves. Each is made once."""
        reads_trees = self.direction.reads_trees
        wanted = 1 + (loose and reads_trees)
        if missing := range(len(self._indexes), wanted):
            sources = scratch.in_memory(self.source_start), scratch.in_memory(self.source)
            calls = [
                (*sources, bool(number), bool(number) or not reads_trees) for number in missing
            ]
            self._indexes[missing.start :] = Workers(threads).map(_index, calls)
        return self._indexes[:wanted]

    def save(self, path: Path, threads: int = 1) -> None:
        arrays, indexes = self._arrays(), self.indexes(True, threads)
        for i, index in enumerate(indexes):
            arrays |= {f"{name}-{i}": getattr(index, name) for name in _INDEX_ARRAYS}
        facts = self._facts() | {"flat": [index.flat for index in indexes]}
        save_archive(path, _FORMAT, facts, arrays)

    @classmethod
    def load(cls, path: Path, in_order: bool = False, warm: bool = False) -> "Grammar":
        """Maps the file, as `load_archive` does."""
        facts, arrays, version = load_archive(
            path, _FORMAT, mapped=not in_order, in_order=in_order, warm=warm
        )
        grammar = cls._of(facts, arrays)
        grammar._indexes[:] = [
            Index._make([*(arrays[f"{name}-{i}"] for name in _INDEX_ARRAYS), flat])
            for i, flat in enumerate(facts["flat"] if version > 1 else ())
        ]
        return grammar

    def _facts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FACTS} | {"features": list(self.features)}

    def _arrays(self) -> dict[str, NDArray[Any]]:
        features = {f"feature-{i}": column for i, column in enumerate(self.features.values())}
        return {name: getattr(self, name) for name in _ARRAYS} | features

    @classmethod
    def _of(cls, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Grammar":
        fields = {name: facts[name] for name in _FACTS}
        fields.update({name: arrays[name] for name in _ARRAYS})
        features = {name: arrays[f"feature-{i}"] for i, name in enumerate(facts["features"])}
        return cls(**fields, features=features)

    @property
    def direction(self) -> Direction:
        return Direction.of(self.tree_side)

    @cached_property
    def root_label(self) -> int:
        return self.labels.index(ROOT_LABEL) if ROOT_LABEL in self.labels else ABSENT

    @cached_property
    def copy_costs(self) -> dict[int, float]:
        """String-to-tree: the `unknown` feature of a copied word, under each label it may have."""
        spare = len(self.labels)  # no rule takes it, but glue does
        costs = {
            self.labels.index(label) if label in self.labels else spare: 1 - math.log(share)
            for label, share in sorted(self.unknown_word_labels.items())
            if share > 0
        }
        return costs or {spare: 1.0}

    def spell(self, rule: int) -> dict[str, Any]:
        """A rule's label and sides. A variable is `[label]` in the source and its number after."""
        stack: list[list[Any]] = [[]]
        for token in self.source[self.source_start[rule] : self.source_start[rule + 1]].tolist():
            symbol, kind = divmod(token, 1 << KIND_BITS)
            if kind == OPEN:
                stack.append([self.labels[symbol]])
            elif kind == CLOSE:
                stack[-2].append(stack.pop())
            else:
                stack[-1].append(
                    self.source_words[symbol] if kind == WORD else [self.labels[symbol]]
                )
        target = self.target[self.target_start[rule] : self.target_start[rule + 1]].tolist()
        return {
            "label": self.labels[self.label[rule]],
            "source": stack[0][0] if self.direction.reads_trees else stack[0],
            "target": [self.target_words[symbol] if symbol >= 0 else ~symbol for symbol in target],
        }


def _index(start: NDArray[np.int64], source: NDArray[np.int32], loose: bool, flat: bool) -> Index:
    if loose:
        rules = lexical_rules(start, source, _MOST_LOOSE_VARIABLES)
    else:
        rules = np.arange(len(start) - 1, dtype=np.int32)
    return Index(rules, *sort_by_path(start, source, rules, flat), flat)
