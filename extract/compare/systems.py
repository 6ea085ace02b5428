"""The systems of a comparison, from descriptions such as `default:sweeps=10` or `moses:FILE`."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpora.declarations import check_option, parse_assignments
from corpora.errors import StsgError
from corpora.options import Binarization
from decoder_io.export import DESCRIPTION_FILE, Export
from decoder_io.formats import FORMAT_NAMES, get_format
from extract.compare.settings import CompareSettings
from extract.settings import Settings, TableOptions, tree_origin
from extract.table.building import for_format

_NAMED: dict[str, dict[str, Any]] = {
    "ghkm-minimal": {"method": "ghkm", "compose": 1},
    "ghkm": {"method": "ghkm"},
    "paper": {"preset": "paper"},
    "default": {},
}
# The comparison sets these for every system.
_FIXED = ("format", "tree_side", "filter", "seed")


@dataclass(frozen=True)
class Extracted:
    """A table that stsg makes."""

    name: str
    settings: Settings
    options: TableOptions

    def with_seeds(self, seeds: list[int]) -> list["Extracted"]:
        if self.settings.method == "ghkm":
            return [self]
        return [replace(self, settings=replace(self.settings, seed=seed)) for seed in seeds]


@dataclass(frozen=True)
class Imported:
    """A table in a file."""

    name: str
    format: str
    path: Path
    binarize: Binarization | None  # None is the way that most of its rules match
    features: list[str]  # the names of its scores, where stsg wrote it


System = Extracted | Imported


def parse_systems(settings: CompareSettings) -> list[System]:
    """Each system once for every seed, or just once if it has no randomness."""
    systems = [_parse(description, settings) for description in settings.systems]
    names = [system.name for system in systems]
    for name in names:
        if names.count(name) > 1:
            raise StsgError(f"--systems has {name!r} twice")
    if settings.baseline is not None and settings.baseline not in names:
        raise StsgError(f"--baseline {settings.baseline!r} is none of {', '.join(names)}")
    return [
        seeded
        for system in systems
        for seeded in (
            system.with_seeds(list(settings.seeds)) if isinstance(system, Extracted) else [system]
        )
    ]


def seed_of(system: System) -> int | None:
    if isinstance(system, Imported) or system.settings.method == "ghkm":
        return None
    return system.settings.seed


def _parse(description: str, settings: CompareSettings) -> System:
    head, _, rest = description.partition(":")
    name, _, kind = head.rpartition("=")
    try:
        if kind in _NAMED:
            given = _NAMED[kind] | parse_assignments(
                filter(None, rest.split(":")), Settings, TableOptions, without=_FIXED
            )
            return _extracted(name or description, given, settings)
        if kind in FORMAT_NAMES:
            return _imported(name or description, kind, rest, settings)
    except StsgError as error:
        raise StsgError(f"in the system {description!r}: {error}") from None
    raise StsgError(
        f"there is no system {description!r}. Write {', '.join(_NAMED)}, perhaps with settings "
        "as in default:sweeps=10:compose=3, or a format and a table as in travatar:FILE"
    )


def _extracted(name: str, given: dict[str, Any], comparison: CompareSettings) -> Extracted:
    given |= {"format": comparison.table_format, "tree_side": comparison.tree_side}
    settings = Settings.from_values(given)
    origin = tree_origin(comparison.is_raw, comparison.raw.parser != "none")
    options = for_format(TableOptions.from_values(given), settings, origin)
    return Extracted(name, settings, options)


def _imported(name: str, format: str, rest: str, comparison: CompareSettings) -> Imported:
    side = comparison.tree_side
    if get_format(format, side).shape != get_format(comparison.table_format, side).shape:
        raise StsgError(f"the decoder cannot use a {format} table's rules with --tree-side {side}")
    binarize: Any = None
    if stated := re.match(r"binarize=(\w+):", rest):
        binarize, rest = stated[1], rest[stated.end() :]
        check_option("binarize", binarize, Binarization)
    path = Path(rest).expanduser()
    if not path.is_file():
        raise StsgError(f"there is no file {rest!r}")
    ours = Export.load(path.parent) if path.with_name(DESCRIPTION_FILE).is_file() else None
    if ours is None or ours.table != path.name:
        return Imported(name, format, path, binarize, [])
    return Imported(name, format, path, binarize or ours.recipe.binarize, ours.features)
