"""Files that are either whole or absent, and that say which format and version they hold."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn

from corpora.errors import StsgError

PARTIAL = ".partial"


class DamagedFileError(StsgError):
    """A stored file is cut off, fails its checksum or lacks a part."""


class Format(NamedTuple):
    """A kind of stored file, and the version that this release writes."""

    name: str
    version: int

    def check(self, path: Path, header: Mapping[str, Any]) -> int:
        """The version that `path` has, which is this one or an earlier one."""
        if header.get("format") != self.name:
            raise StsgError(f"{path} holds {header.get('format')!r}, not {self.name!r}")
        found = header.get("format_version")
        if not isinstance(found, int):
            raise DamagedFileError(f"{path} is damaged: it has no format version")
        if found > self.version:
            raise StsgError(f"{path} was written by a newer stsg; upgrade to read it")
        return found

    def header(self) -> dict[str, Any]:
        return {"format": self.name, "format_version": self.version}


class Fields(dict[str, Any]):
    """What a file holds. Asking for a key that it lacks blames the file."""

    path: Path

    @classmethod
    def of(cls, path: Path, content: Mapping[str, Any]) -> "Fields":
        fields = cls(content)
        fields.path = path
        return fields

    def __missing__(self, key: str) -> NoReturn:
        raise _MissingKeyError(f"{self.path} is damaged: it has no {key!r}")


class _MissingKeyError(DamagedFileError, KeyError):
    __str__ = Exception.__str__  # a KeyError would quote the message


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report a stored value of the wrong type or shape as damage to its file."""
    try:
        yield
    except StsgError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise DamagedFileError(f"{path} is damaged: {error!r}") from error


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Write to a file that takes its name only once it is whole and on disk.

    The caller holds the lock on it or on its folder: see `output_file` and `Job`.
    """
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_file(path) as file:
        # A path in a line need not be valid Unicode.
        file.writelines(line.encode(errors="backslashreplace") + b"\n" for line in lines)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_lines(path, [json.dumps(content, indent=1, ensure_ascii=False)])


def parse_json(path: Path, text: bytes) -> Fields:
    try:
        content = json.loads(text, object_hook=lambda found: Fields.of(path, found))
    except ValueError as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from error
    if not isinstance(content, Fields):
        raise DamagedFileError(f"{path} is damaged, or stsg did not write it")
    return content


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(path, path.read_bytes())
