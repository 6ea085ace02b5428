"""JSON facts and arrays in one NumPy archive, which can be mapped from disk."""

import json
import math
import mmap
import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from corpora import scratch
from stsg.runs.files import DamagedFileError, Fields, Format, atomic_file, parse_json

_HEADER = "header.json"
# A zip member's local header ends in the lengths of its name and of its extra fields.
_LOCAL_HEADER = struct.Struct("<26xHH")
_ZIP64_FIELD = 20
_PADDING_FIELD = 0xD935  # as Android's zipalign numbers it
_BYTES_AT_ONCE = 1 << 24


class Archive(NamedTuple):
    facts: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    version: int  # of the format, as stored


def save_archive(
    path: Path, kind: Format, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Equal content gives equal bytes."""
    with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        header = {**kind.header(), "facts": facts, "arrays": list(arrays)}
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            member = _aligned_member(f"{name}.npy", file.tell())
            with archive.open(member, "w", force_zip64=True) as stream:
                npy.write_array(stream, array, version=(1, 0), allow_pickle=False)


def load_archive(
    path: Path, kind: Format, *, mapped: bool = False, in_order: bool = False, warm: bool = False
) -> Archive:
    """What `save_archive` stored, once its checksums are found right.

    `mapped` arrays take memory only where they are used, unless they are to be `warm` for their
    first use. Writing to one leaves the file as it is.
    Those to be read `in_order` are mapped read-only, and give their memory back as scratch does.
    """
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = parse_json(path, archive.read(_HEADER))
                version = kind.check(path, header)
                members = {name: archive.getinfo(f"{name}.npy") for name in header["arrays"]}
            access = mmap.ACCESS_COPY if mapped else mmap.ACCESS_READ
            whole: Any = mmap.mmap(file.fileno(), 0, access=access)
            for member in members.values():
                _check(file, member, whole, keep_pages=warm)
            whole = scratch.mapped(file) if in_order else whole if mapped else None
            arrays = {name: _array(file, member, whole) for name, member in members.items()}
        except DamagedFileError:
            raise
        except (
            zipfile.BadZipFile,
            struct.error,
            KeyError,
            ValueError,
            EOFError,
            OSError,
            RuntimeError,
        ) as error:
            raise DamagedFileError(f"{path} is damaged: {error}") from error
    return Archive(header["facts"], Fields.of(path, arrays), version)


def _aligned_member(name: str, offset: int) -> zipfile.ZipInfo:
    """Padded so that its array starts at a multiple of 64 bytes, as in an .npy file."""
    member = zipfile.ZipInfo(name)
    used = offset + _LOCAL_HEADER.size + len(name.encode()) + _ZIP64_FIELD + 4
    padding = -used % npy.ARRAY_ALIGN
    member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    return member


def _data_start(file: IO[bytes], member: zipfile.ZipInfo) -> int:
    file.seek(member.header_offset)
    return file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)


def _check(file: IO[bytes], member: zipfile.ZipInfo, whole: mmap.mmap, keep_pages: bool) -> None:
    """Through a mapping, which is faster than reading."""
    start, checksum = _data_start(file, member), 0
    data = memoryview(whole)[start : start + member.file_size]
    step = len(whole) if keep_pages else _BYTES_AT_ONCE
    for at in range(0, len(data), step):
        checksum = crc32(data[at : at + step], checksum)
        if not keep_pages:
            whole.madvise(mmap.MADV_DONTNEED)
    if checksum != member.CRC:
        raise ValueError("a checksum is wrong")


def _array(file: IO[bytes], member: zipfile.ZipInfo, whole: Any) -> NDArray[Any]:
    start = _data_start(file, member)
    if whole is None or start % npy.ARRAY_ALIGN:  # 0.2.0 did not align them
        return npy.read_array(file, allow_pickle=False)
    npy.read_magic(file)
    shape, by_column, dtype = npy.read_array_header_1_0(file)
    flat = np.frombuffer(whole, dtype, math.prod(shape), file.tell())
    return flat.reshape(shape, order="F" if by_column else "C")
