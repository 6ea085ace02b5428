"""Slow results, each stored in a job's folder under a digest of all that it depends on."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from corpora.bitext import Bitext
from corpora.declarations import Options
from stsg.runs.files import DamagedFileError, Format, read_json, write_json
from stsg.runs.job import Job

Result = TypeVar("Result")
Facts = dict[str, Any]

FOLDER = "stages"
_FACTS = Format("stsg-comparison-stage", 1)
# The last release that changed what the same inputs and settings sample. Any other reuses its runs.
_SAME_RESULTS_SINCE = "0.1.0"


def digest(*parts: object) -> str:
    """Of values that JSON can hold, arrays and settings."""
    text = json.dumps([_SAME_RESULTS_SINCE, *parts], sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def bitext_key(bitext: Bitext) -> list[list[object]]:
    """The parts of a digest that stand for a corpus."""
    return [list(vars(each).values()) for each in (bitext.trees, bitext.strings, bitext.links)]


def _plain(value: object) -> object:
    if isinstance(value, Options):
        # An option at the value that it had before it existed leaves old digests as they are.
        former = {name: each.option.formerly for name, each in value.declarations().items()}
        own = {name: x for name, x in vars(value).items() if name in former}
        return {name: x for name, x in own.items() if x != former[name]}
    return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()


class Stages:
    """Those of a job. Without one, or if it has no folder, nothing is stored."""

    def __init__(self, job: Job | None = None) -> None:
        self._job = job

    def path(self, name: str, key: object, suffix: str = "") -> Path | None:
        """For a stage that stores itself as it goes: a file, or without a suffix a folder."""
        stem = f"{FOLDER}/{name}-{digest(key)}"
        path = self._job.keep(stem + suffix, "" if suffix else "/**/*") if self._job else None
        if path:
            path.parent.mkdir(exist_ok=True)
        return path

    def get(
        self,
        name: str,
        key: object,
        compute: Callable[[], Result],
        save: Callable[[Result, Path], None],
        load: Callable[[Path], Result],
        suffix: str = ".npz",
    ) -> Result:
        return stored_or_made(self.path(name, key, suffix), compute, save, load)

    def facts(self, name: str, key: object, compute: Callable[[], Facts]) -> Facts:
        def load(path: Path) -> Facts:
            stored = read_json(path)
            _FACTS.check(path, stored)
            return stored

        def save(facts: Facts, path: Path) -> None:
            write_json(path, _FACTS.header() | facts)

        return self.get(name, key, compute, save, load, ".json")

    def discard(self) -> None:
        """Free the disk of every stage, once a later result holds all that they did."""
        if self._job:
            self._job.discard(FOLDER)


def stored_or_made(
    path: Path | None,
    compute: Callable[[], Result],
    save: Callable[[Result, Path], None],
    load: Callable[[Path], Result],
    mapped: bool = False,
) -> Result:
    """The result at `path`, or else a new one, which is stored there. Damage counts as absence.

    With `mapped`, a new result is loaded too, so that it takes no memory until used.
    """
    if path is None:
        return compute()
    with suppress(FileNotFoundError, DamagedFileError):
        return load(path)
    result = compute()
    save(result, path)
    return load(path) if mapped else result


def file_checksum(path: str | os.PathLike[str]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
