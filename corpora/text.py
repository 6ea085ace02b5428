"""The one reader of users' text: files, pipes and standard input, plain or compressed."""

import codecs
import os
import re
import sys
from collections.abc import Callable, Iterator
from errno import ENAMETOOLONG, ENOENT
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from xopen import xopen

from corpora.errors import InputError, StsgError

TextSource = str | os.PathLike[str]

MAX_LINE_CHARACTERS = 5_000_000
_CHUNK_BYTES = 1 << 18
_BARE_CR = "Lines must end in LF or CRLF, not in a bare CR"
# Joining files leaves their marks inside. One that stands alone was a token to the aligner.
_BYTE_ORDER_MARK = re.compile(r"^\ufeff+(?![\ufeff \t])", re.MULTILINE)
_TOKEN = re.compile(r"[^ \t]+")


class UndecodableError(InputError):
    """The bytes are not text in the encoding given."""


def source_name(source: TextSource) -> str:
    """What messages call this source."""
    return "standard input" if source == "-" else os.fspath(source)


def split_tokens(line: str) -> list[str]:
    """Split at spaces and tabs only: any other character belongs to its word."""
    return _TOKEN.findall(line)


def without_byte_order_marks(text: str) -> str:
    return _BYTE_ORDER_MARK.sub("", text) if "\ufeff" in text else text


def read_lines(source: TextSource, encoding: str | None = None) -> Iterator[str]:
    """Yield each line, without its LF or CRLF, as soon as it arrives.

    Args:
        source: A path, or "-" for standard input. It may be compressed.
        encoding: That of the file. Without one it must be UTF-8, and no message offers a choice.

    >>> from pathlib import Path
    >>> _ = Path("text").write_bytes(b"one\\r\\ntwo")
    >>> list(read_lines("text"))
    ['one', 'two']
    """
    for block in read_blocks(source, encoding):
        yield from block[:-1].split("\n")


def read_blocks(
    source: TextSource,
    encoding: str | None = None,
    on_bytes: Callable[[bytes], object] | None = None,
) -> Iterator[str]:
    """Yield runs of whole lines, each ending in LF. `on_bytes` sees the decompressed bytes."""
    name = source_name(source)
    codec = "utf-8" if encoding is None else encoding
    decoder = _decoder(codec)
    line = 1
    unfinished = ""
    for chunk in _read_chunks(source):
        if on_bytes:
            on_bytes(chunk)
        try:
            text = unfinished + decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(codec, "ignore").count("\n")
            raise _undecodable(name, line, encoding) from None
        if line == 1:
            text = text.lstrip("\ufeff")
            _require_text_with_lines(text, name, encoding, is_whole=not chunk)
        if text and not chunk:
            text += "\n"
        if len(text) > MAX_LINE_CHARACTERS and "\n" not in text[: MAX_LINE_CHARACTERS + 1]:
            cause = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
            raise InputError(name, line, cause + f". {_BARE_CR}" * ("\r" in text))
        end = text.rfind("\n") + 1
        block, unfinished = text[:end], text[end:]
        if "\r\n" in block:
            block = "\n".join(part.rstrip("\r") for part in block.split("\n"))
        if block:
            line += block.count("\n")
            yield without_byte_order_marks(block)


def _require_text_with_lines(head: str, name: str, encoding: str | None, is_whole: bool) -> None:
    """Refuse what decodes without error, but would be misread."""
    # Unmarked UTF-16 can be valid UTF-8, with a NUL beside each LF. So can a tar archive.
    lines = head.count("\n")
    if lines == max(head.count("\0\n"), head.count("\n\0")) > 0 or head[256:262] == "\0ustar":
        raise _undecodable(name, 1, encoding)
    if is_whole and "\r" in head.rstrip("\r"):
        raise InputError(name, 1, f"the file is all one line. {_BARE_CR}")


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # refuses codecs such as base64, which are not for text
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise StsgError(f"--encoding {encoding!r} is unknown; try gbk, cp1252 or utf-16") from None


def _undecodable(name: str, line: int, encoding: str | None) -> InputError:
    advice = (
        "Name the file's encoding with --encoding (such as gbk, shift_jis, cp1252 or utf-16)"
        if encoding
        else "Save it in that encoding"
    )
    cause = (
        f"this is not {encoding or 'UTF-8'} text. {advice}, or unpack it if it is a zip or tar "
        "archive"
    )
    return UndecodableError(name, line, cause)


def _read_chunks(source: TextSource) -> Iterator[bytes]:
    """Yield decompressed bytes as they arrive, then b"" at the end."""
    name = source_name(source)
    try:
        # A bare descriptor has no file name, so xopen goes by the content alone.
        descriptor = os.dup(sys.stdin.fileno()) if source == "-" else os.open(source, os.O_RDONLY)
        with os.fdopen(descriptor, "rb") as raw, xopen(raw, "rb", threads=0) as stream:
            while chunk := cast(BufferedIOBase, stream).read1(_CHUNK_BYTES):
                yield chunk
    except EOFError:
        raise InputError(name, None, "the archive is cut off; copy or download it again") from None
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has an error class of its own
        cause = getattr(error, "strerror", None) or f"the archive is damaged ({error})"
        if isinstance(source, str) and " " in source and not Path(source[:200]).suffix.strip(" ."):
            is_absent = isinstance(error, OSError) and error.errno in (ENOENT, ENAMETOOLONG)
            cause += ". In Python, a str is a path: give sentences in a list" * is_absent
        raise InputError(name, None, cause) from error
    yield b""
