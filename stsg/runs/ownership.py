"""Which files in a folder stsg wrote, and how a new result takes their place.

A folder's manifest has `kept`, the patterns of the work that a later job can go on from, and
`results`, a fingerprint of each other file. All else in the folder is the user's, and so is a
result that has been edited. A kept folder has a manifest of its own.
"""

import logging
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from stsg.runs.files import PARTIAL, DamagedFileError, read_json

MANIFEST = "run.json"
REPORT = "report.json"
NEXT = ".next"  # within a folder, the result that is to replace it
_FINGERPRINTED_BYTES = 1 << 20

# Up to 0.2.0, manifests had no lists. These are all the files of each format then.
_TABLE_FILES = (
    "rule-table.gz rule-table rules.txt rules.jsonl.gz rules.parquet glue unknown-word-labels "
    "USAGE.txt export.json"
)
_CONFIG_SUFFIXES = ("ini", "config", "weights")
_ADAPTOR_FILES = "model.npz trees.txt lexicon.tsv segmentation.txt grammar.lt report.html"
_CHECKPOINTS = "checkpoints/**/checkpoint-*.npz"
_UNLISTED = {
    "stsg-extraction": (
        f"{_CHECKPOINTS} corpus.npz links.txt learned-*.npz",
        f"refined-links.txt {_TABLE_FILES}",
    ),
    "stsg-export": ("", _TABLE_FILES),
    "stsg-model": ("", "model.json grammar.npz lm.npz"),
    "stsg-comparison": (
        "runs/*-*/ stages/*-*.json links-*.npz decoder/* moses corpus/*.gz corpus/README.txt",
        "report.html translations/[0-9]*-*.txt",
    ),
    "stsg-adaptor-sample": (f"{_CHECKPOINTS} samples/sweep-*.txt", _ADAPTOR_FILES),
    "stsg-adaptor-variational": (_CHECKPOINTS, _ADAPTOR_FILES),
    "stsg-dmv": (_CHECKPOINTS, "model.npz parsed.conllu report.html"),
}


def kept_patterns(manifest: Mapping[str, Any]) -> list[str]:
    if "kept" in manifest:
        return list(manifest["kept"])
    return _UNLISTED.get(manifest["format"], ("", ""))[0].split()


def kept_files(folder: Path, manifest: Mapping[str, Any]) -> Iterator[Path]:
    for pattern in kept_patterns(manifest):
        for path in _inside(folder, pattern):
            if (path / MANIFEST).is_file():
                with suppress(DamagedFileError):
                    yield from own_files(path, read_json(path / MANIFEST))
            elif not path.is_dir():
                yield path


def result_files(folder: Path, manifest: Mapping[str, Any]) -> Iterator[Path]:
    if "results" in manifest:
        for name, written in manifest["results"].items():
            path = folder / name
            if _is_within(path, folder) and path.is_file() and fingerprint(path) == written:
                yield path
        return
    patterns = _UNLISTED.get(manifest["format"], ("", ""))[1].split()
    if table := manifest["settings"].get("format"):
        patterns += [f"{table}{lm}.{end}" for lm in ("", "-lm") for end in _CONFIG_SUFFIXES]
    for pattern in patterns:
        yield from _inside(folder, pattern)


def own_files(folder: Path, manifest: Mapping[str, Any]) -> list[Path]:
    """The report is first and the manifest last, which is the order to remove them in."""
    files = [*result_files(folder, manifest), *kept_files(folder, manifest)]
    return [path for path in (folder / REPORT, *files, folder / MANIFEST) if path.exists()]


def fingerprint(path: Path) -> str:
    """Enough to tell that a config has been edited, or a table replaced."""
    with path.open("rb") as file:
        return f"{path.stat().st_size}-{zlib.crc32(file.read(_FINGERPRINTED_BYTES)):08x}"


def files_under(folder: Path) -> list[Path]:
    """Without locks and half-written files, which are hidden."""
    paths = (path for path in folder.rglob("*") if not path.is_dir())
    return sorted(path for path in paths if not path.name.endswith((PARTIAL, ".lock")))


def share(files: Iterator[Path], folder: Path, copy: Path) -> None:
    for path in set(files):
        share_file(path, copy / path.relative_to(folder))


def share_file(path: Path, twin: Path) -> None:
    """Stored files are only ever replaced, never changed, so two names can share one."""
    twin.parent.mkdir(parents=True, exist_ok=True)
    try:
        twin.hardlink_to(path)
    except OSError:  # FAT and some network file systems have no links
        shutil.copy2(path, twin)


def move_files(source: Path, folder: Path) -> None:
    """The report goes last. A user's file that is in the way gets another name."""
    for path in sorted(files_under(source), key=lambda path: path == source / REPORT):
        target = folder / path.relative_to(source)
        if os.path.lexists(target):
            names = (target.with_name(f"{target.name}.{n}") for n in count(1))
            aside = target.rename(next(name for name in names if not os.path.lexists(name)))
            logging.getLogger(__name__).warning("your %s is now %s", target, aside.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)


def remove_files(files: list[Path], folder: Path) -> None:
    """With the folders below `folder` that this empties."""
    for path in files:
        path.unlink(missing_ok=True)
    for parent in sorted({up for path in files for up in path.parents}, reverse=True):
        if folder in parent.parents:
            with suppress(OSError):
                (parent / ".lock").unlink(missing_ok=True)
                parent.rmdir()


def swap_in_next(folder: Path) -> None:
    """If the next result is finished, put it in place of the folder's own.

    Each step can be repeated, so the next job in the folder completes a swap that was cut short.
    """
    new = folder / NEXT
    if not (new / REPORT).is_file():
        return
    if (new / MANIFEST).is_file():
        remove_files(own_files(folder, read_json(folder / MANIFEST))[:-1], folder)
        (new / MANIFEST).replace(folder / MANIFEST)
    move_files(new, folder)
    shutil.rmtree(new)


def _inside(folder: Path, pattern: str) -> list[Path]:
    if pattern.startswith("/"):
        return []
    return [path for path in sorted(folder.glob(pattern)) if _is_within(path, folder)]


def _is_within(path: Path, folder: Path) -> bool:
    """A manifest may come from a stranger, and a link in the folder may lead anywhere."""
    return not path.is_symlink() and folder.resolve() in path.resolve().parents
