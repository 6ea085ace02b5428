"""The strings of an adaptor grammar's sticks, or of candidates for them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stsg.adaptor.variational._strings import Strings, copy_runs


@dataclass(frozen=True)
class Sticks:
    """String i is `tokens[start[i]:start[i + 1]]`. No adaptor has a string twice.

    In a fit or a model, each string can be derived with the sticks before it, and uses no others.
    """

    adaptor: NDArray[np.int32]
    start: NDArray[np.int64]
    tokens: NDArray[np.int32]

    @classmethod
    def of(cls, strings: Strings) -> Self:
        return cls(*strings.to_arrays())

    @classmethod
    def at(
        cls,
        tokens: NDArray[np.int32],
        adaptor: NDArray[np.int32],
        first: NDArray[np.int64],
        length: NDArray[Any],
    ) -> Self:
        """The strings at these places among the tokens."""
        start = np.append(0, np.cumsum(length, dtype=np.int64))
        return cls(adaptor, start, copy_runs(tokens, first, start))

    def select(self, numbers: NDArray[np.int64]) -> Self:
        """These strings, in this order."""
        first = self.start[numbers]
        return self.at(self.tokens, self.adaptor[numbers], first, self.start[numbers + 1] - first)

    def named_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {f"{prefix}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_named_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> Self:
        return cls(*(arrays[f"{prefix}.{field.name}"] for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.adaptor)

    def string(self, number: int) -> NDArray[np.int32]:
        return self.tokens[self.start[number] : self.start[number + 1]]

    def spans(self) -> NDArray[np.int64]:
        """A row of (adaptor, start, end) for each."""
        return np.column_stack([self.adaptor, self.start[:-1], self.start[1:]])

    @cached_property
    def index(self) -> Strings:
        """The strings as charts find them. Passes share it, so none may add to it."""
        return self.new_index()

    def new_index(self) -> Strings:
        strings = Strings()
        strings.add(self.tokens, self.spans())
        return strings

    def ranks(self, scores: NDArray[np.float64]) -> NDArray[np.int64]:
        """Each string's place among those of its adaptor, from 0 for the highest score."""
        order = np.lexsort((-scores, self.adaptor))
        ranks = np.empty(len(self), np.int64)
        grouped = self.adaptor[order]
        ranks[order] = np.arange(len(self)) - np.searchsorted(grouped, grouped)
        return ranks
