"""Base distributions over rules. Light enough for `--help` to import.

Each module here but `tables` is the base of its name, and has a function `NAME_base`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stsg.synchronous import Pairs
    from stsg.synchronous.bases.tables import BaseTables, Families

BASE_NAMES = tuple(sorted({each.name for each in pkgutil.iter_modules(__path__)} - {"tables"}))


def get_base(name: str) -> "Callable[[Pairs, Families | None], BaseTables]":
    module = importlib.import_module(f"{__name__}.{name}")
    make: Callable[[Pairs, Families | None], BaseTables] = getattr(module, f"{name}_base")
    return make
