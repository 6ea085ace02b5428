"""The weights behind the `learned` feature, and their stored form."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from extract.table._traits import rule_traits
from stsg.runs.archives import load_archive, save_archive
from stsg.runs.files import DamagedFileError, Format
from stsg.synchronous.rules import RuleTable

Counts = tuple[NDArray[np.float32], NDArray[np.float32]]  # of each rule, and of its source side

FEATURE = "learned"
_FORMAT = Format("stsg-trait-weights", 1)
_GREATEST_VALUE = 20  # Moses reads its exponential, as a single-precision number


class WordClasses(NamedTuple):
    """By word. They stand in for tags where the source has no tree."""

    tree: NDArray[np.int32]
    string: NDArray[np.int32]


@dataclass(frozen=True)
class TraitWeights:
    """They hold for one direction, and for labels and words that are numbered as the run's."""

    weights: NDArray[np.float32]  # a power of two of them
    classes: WordClasses | None = None  # for string-to-tree

    def traits_of(self, table: RuleTable, counts: Counts | None = None) -> "csr_array[np.float32]":
        """How often each rule has a trait with each weight. `counts` replace the table's."""
        counts = counts or (table.count, table.string_count if self.classes else table.tree_count)
        start, slots = rule_traits(table, *counts, len(self.weights).bit_length() - 1, self.classes)
        rows = np.ones(len(slots), np.float32), slots, start.astype(np.int32)
        return csr_array(rows, shape=(len(table), len(self.weights)))

    def added_to(self, table: RuleTable, counts: Counts | None = None) -> RuleTable:
        """The table with the feature: for each rule, the sum of its traits' weights."""
        values = self.traits_of(table, counts) @ self.weights
        values = values.clip(-_GREATEST_VALUE, _GREATEST_VALUE)
        return replace(table, features={**table.features, FEATURE: values})

    def save(self, path: Path) -> None:
        classes = self.classes._asdict() if self.classes else {}
        arrays = {f"{side}_classes": by_word for side, by_word in classes.items()}
        facts = {"tree_side": "target" if classes else "source"}
        save_archive(path, _FORMAT, facts, {"weights": self.weights, **arrays})

    @classmethod
    def load(cls, path: Path) -> "TraitWeights":
        facts, arrays, _ = load_archive(path, _FORMAT)
        if len(arrays["weights"]).bit_count() != 1:
            raise DamagedFileError(f"{path} is damaged: its weights are not a power of two")
        if facts["tree_side"] == "source":
            return cls(arrays["weights"])
        return cls(arrays["weights"], WordClasses(arrays["tree_classes"], arrays["string_classes"]))
