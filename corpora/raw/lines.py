"""Lines of raw text, from a file or from memory."""

from corpora.inputs import Input, Source


def read_raw_lines(source: Source, encoding: str = "utf-8", role: str = "text") -> list[str]:
    """Only LF ends a line. An item in memory is one line, whatever it holds, or a list of words."""
    return list(Input(source, role, encoding, " ".join).lines())
