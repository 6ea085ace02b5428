"""Runs the steps that make a table, and holds their results in memory or on disk."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Step = Callable[..., Sequence[NDArray[Any]]]


class Tasks(Protocol):
    """A step returns arrays. Callers see only a reference to each, to fetch or to pass on."""

    def map(self, step: Step, calls: Iterable[Sequence[Any]], outputs: int) -> Iterator[list[Any]]:
        """Each call's references, in order, as it ends. An argument may be a list of references."""
        ...

    def fetch(self, reference: Any) -> NDArray[Any]: ...


class _Spilled(NamedTuple):
    path: Path
    offset: int
    dtype: np.dtype[Any]
    length: int


class LocalTasks:
    """On threads. Given a folder, results wait there."""

    def __init__(self, pool: ThreadPoolExecutor, spill: Path | None) -> None:
        self._pool, self._spill = pool, spill

    def map(self, step: Step, calls: Iterable[Sequence[Any]], outputs: int) -> Iterator[list[Any]]:
        def run(arguments: Sequence[Any]) -> list[Any]:
            results = step(*map(self._resolved, arguments))
            return self._store(results, self._spill) if self._spill else list(results)

        return self._pool.map(run, calls)

    def fetch(self, reference: Any) -> NDArray[Any]:
        if isinstance(reference, np.ndarray):
            return reference
        path, offset, dtype, length = reference
        return np.fromfile(path, dtype, length, offset=offset)

    def _resolved(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return list(map(self._resolved, argument))
        return self.fetch(argument) if isinstance(argument, _Spilled) else argument

    def _store(self, arrays: Sequence[NDArray[Any]], folder: Path) -> list[_Spilled]:
        references = []
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            for array in arrays:
                references.append(_Spilled(Path(file.name), file.tell(), array.dtype, len(array)))
                file.write(np.ascontiguousarray(array).view(np.uint8).data)
        return references
