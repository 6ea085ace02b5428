"""Lines of raw text, from a file or from memory."""

from collections.abc import Iterable

from corpora.inputs import Input, Source
from corpora.signatures import Format, head_of, identify, require_text

_LEAST_LINES = 3  # a line or two of text may look like anything


def read_raw_lines(source: Source, encoding: str = "utf-8", role: str = "text") -> list[str]:
    """Only LF ends a line. An item in memory is one line, whatever it holds, or a list of words."""
    text = Input(source, role, encoding, " ".join)
    require_raw_text(text.name, text.head)
    return list(text.lines())


def require_raw_text(name: str, lines: Iterable[str]) -> None:
    """Refuse trees, JSON, columns and the like, going by the first lines."""
    head = head_of(lines)
    if len(head) >= _LEAST_LINES or identify(head).format in (Format.PENN, Format.MOSES_XML):
        require_text(name, head)
