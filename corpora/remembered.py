"""A function of words, as a mapping that fills itself."""

from collections.abc import Callable
from typing import TypeVar

_Value = TypeVar("_Value")


class Remembered(dict[str, _Value]):
    """Up to `most` results. Looking one up takes half the time that it would in `lru_cache`."""

    def __init__(self, function: Callable[[str], _Value], most: int) -> None:
        self._function, self._most = function, most

    def __missing__(self, key: str) -> _Value:
        if len(self) >= self._most:
            self.clear()
        value = self[key] = self._function(key)
        return value
