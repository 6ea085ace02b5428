"""A model's input in batches: large ones from a file, and from a pipe whatever has arrived."""

import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from corpora.bitext import Sentences, Trees
from corpora.direction import Side
from corpora.errors import InputError
from corpora.inputs import Source
from corpora.raw.lines import read_raw_lines, require_raw_text
from corpora.recipe import Recipe
from corpora.signatures import Format, identify
from corpora.text import TextSource, read_blocks, source_name, split_tokens

_RAW_LINES = 16_000  # enough to keep a parser's workers busy


@dataclass(frozen=True)
class Batch:
    """Some lines, as inputs to a decoder. A line of raw text may give any number of those."""

    inputs: Trees | Sentences
    parts: list[list[int]]  # for each line, how many inputs each of its sentences gave
    total: int | None  # the lines of all batches, if that is known yet


def input_batches(
    source: Source | Trees | Sentences,
    recipe: Recipe,
    side: Side,
    encoding: str,
    threads: int | None,
) -> Iterator[Batch]:
    """No line waits for a later one to arrive, unless trees there run over several lines."""
    if isinstance(source, Trees | Sentences):
        return iter([_whole(recipe.apply(source, side))])
    if recipe.raw and side == "tree":
        recipe.raw.require_parser()
    if isinstance(source, str | os.PathLike) and _is_stream(source):
        read = _arriving_raw if recipe.raw else _arriving_prepared
        return read(source, recipe, side, encoding, threads)
    if not recipe.raw:
        return iter([_whole(recipe.apply(source, side, encoding))])
    lines = read_raw_lines(source, encoding, "input")
    runs = (lines[first : first + _RAW_LINES] for first in range(0, len(lines), _RAW_LINES))
    return (_raw_batch(run, recipe, side, threads, len(lines)) for run in runs)


def _whole(inputs: Trees | Sentences) -> Batch:
    return Batch(inputs, [[1]] * len(inputs), len(inputs))


def _is_stream(source: TextSource) -> bool:
    try:
        found = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source)  # noqa: PTH116
    except (OSError, ValueError):
        return False  # the reader says what is wrong
    return not stat.S_ISREG(found.st_mode)


def _raw_batch(
    lines: list[str], recipe: Recipe, side: Side, threads: int | None, total: int | None
) -> Batch:
    assert recipe.raw
    split = [recipe.raw.split(line, side) for line in lines]
    parts = [part for sentences in split for sentence in sentences for part in sentence]
    if side == "tree":
        inputs: Trees | Sentences = recipe.trees(recipe.raw.trees(parts, threads))
    else:
        inputs = recipe.raw.tokenize(parts, side, threads)
    return Batch(inputs, [list(map(len, sentences)) for sentences in split], total)


def _arriving_raw(
    source: TextSource, recipe: Recipe, side: Side, encoding: str, threads: int | None
) -> Iterator[Batch]:
    for number, lines in enumerate(_arriving(source, encoding)):
        if number == 0:
            require_raw_text(source_name(source), lines)
        yield _raw_batch(lines, recipe, side, threads, None)


def _arriving_prepared(
    source: TextSource, recipe: Recipe, side: Side, encoding: str, threads: int | None
) -> Iterator[Batch]:
    arriving = _arriving(source, encoding)
    done, found = 0, None
    for lines in arriving:
        is_first = found is None
        if is_first and (first := next(filter(str.strip, lines), None)):
            found = identify(lines).format
            if not _is_whole_item(first, found):
                lines += chain.from_iterable(arriving)
        # A tree that is cut over lines, among others that are not, waits for its end.
        while found == Format.PENN and _is_open("".join(lines)) and (more := next(arriving, None)):
            lines += more
        # The first lines have shown what kind of input this is; a later one is not judged alone.
        is_text = side == "string" and found == Format.TEXT and not is_first
        try:
            inputs = recipe.apply(list(map(split_tokens, lines)) if is_text else lines, side)
        except InputError as error:
            line = error.line and done + error.line
            raise InputError(source_name(source), line, error.cause) from None
        done += len(lines)
        yield Batch(inputs, [[1]] * len(inputs), None)


def _arriving(source: TextSource, encoding: str) -> Iterator[list[str]]:
    return (block[:-1].split("\n") for block in read_blocks(source, encoding))


def _is_whole_item(line: str, found: Format | None) -> bool:
    line = line.strip()
    if line.startswith("<tree"):
        return line.count("<tree") == line.count("</tree")
    if line.startswith("("):
        return not _is_open(line) or (found == Format.TEXT and len(split_tokens(line)) > 2)
    return found in (Format.TEXT, Format.PENN, Format.MOSES_XML)


def _is_open(text: str) -> bool:
    return text.count("(") > text.count(")")
