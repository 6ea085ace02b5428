"""Arrays as large as a corpus, which lie in files and take memory only where they are being used.

Inside `within(folder)`, the large arrays made here are mapped from unnamed files in that folder.
Elsewhere, on other threads, and when small, they are ordinary arrays. Only `RESIDENT` bytes of all
mappings stay in memory, so they are to be read in order, or in runs.
"""

import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from corpora._pages import RESIDENT as RESIDENT
from corpora._pages import Mapping

LARGE = 8 << 20  # bytes
_ITEMS_AT_ONCE = 1 << 20

_folder: ContextVar[Path | None] = ContextVar("scratch folder", default=None)


@contextmanager
def within(folder: Path) -> Iterator[None]:
    """The files have no names, so they go with their arrays, however the process ends."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def is_in_use() -> bool:
    return _folder.get() is not None


def mapped(file: IO[bytes], *, writable: bool = False) -> Any:
    """A whole file, as a buffer whose pages count as those of a scratch array."""
    return Mapping(file.fileno(), os.fstat(file.fileno()).st_size, writable)


class Growing:
    """An array that is made by adding to its end."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self._folder = dtype, _folder.get()
        self._recent = bytearray()  # it grows in place, where a list of parts would be copied
        self._file: IO[bytes] | None = None

    def extend(self, items: NDArray[Any] | bytes) -> None:
        if isinstance(items, bytes):
            data = memoryview(items)
        else:
            data = np.ascontiguousarray(items, self._dtype).reshape(-1).view(np.uint8).data
        if self._folder and not self._file and len(self._recent) + len(data) >= LARGE:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._file.write(self._recent)
            self._recent = bytearray()
        if self._file:
            # Writing, unlike filling a mapping, reports a full disk as an error.
            self._file.write(data)
        else:
            self._recent += data

    def array(self) -> NDArray[Any]:
        """Ends the growing."""
        if not self._file:
            return np.frombuffer(self._recent, self._dtype)
        with self._file as file:
            file.flush()
            return np.frombuffer(mapped(file, writable=True), self._dtype)

    def __del__(self) -> None:
        if self._file:
            self._file.close()


def joined(parts: Iterable[NDArray[Any]], dtype: DTypeLike) -> NDArray[Any]:
    """The parts' items in one flat array. Only one part need exist at a time."""
    whole = Growing(dtype)
    for part in parts:
        whole.extend(part)
    return whole.array()


def in_memory(array: NDArray[Any]) -> NDArray[Any]:
    """The array or, if it lies in a file, a copy that is quick to read in any order."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return array.copy() if isinstance(owner, Mapping) else array


def copy(array: NDArray[Any]) -> NDArray[Any]:
    return joined([array], array.dtype).reshape(array.shape)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    if not is_in_use() or count * np.dtype(dtype).itemsize < LARGE:
        return np.zeros(shape, dtype)
    some = np.zeros(_ITEMS_AT_ONCE, dtype)
    return joined((some[: count - at] for at in range(0, count, len(some))), dtype).reshape(shape)


def pieces(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Slices so short that what NumPy computes from one takes little memory."""
    return (array[at : at + _ITEMS_AT_ONCE] for at in range(0, len(array), _ITEMS_AT_ONCE))
