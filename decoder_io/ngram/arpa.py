"""Language models in ARPA files, plain or compressed."""

import logging
import math
import os
import re
from array import array
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from corpora.errors import InputError
from corpora.inputs import excerpt
from corpora.text import TextSource, read_lines, source_name, split_tokens
from decoder_io.ngram._arpa_lines import Speller
from decoder_io.ngram.model import BEGIN, END, MARKERS, UNKNOWN, NgramModel
from decoder_io.ngram.settings import MAX_ORDER
from decoder_io.ngram.vocabulary import places
from stsg.runs.output import output_file

_LN_10 = math.log(10)
_NEVER = -100.0  # log10, as KenLM gives a model without <unk>
_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)")
_LINES_AT_ONCE = 1 << 15
_KENLM_ORDERS = range(2, 7)
# IRSTLM's own forms, whose figures are not yet ARPA's, by their first word.
_IRSTLM = re.compile(r"[iq]ARPA\b")


def write_arpa(model: NgramModel, path: str | os.PathLike[str]) -> None:
    """Write the model, compressed if the name ends in .gz, .bz2, .xz or .zst."""
    with output_file(path, overwrite=True) as file:
        file.writelines(arpa_bytes(model))


def arpa_bytes(model: NgramModel) -> Iterator[bytes]:
    """The model's ARPA file, a piece at a time."""
    if model.order not in _KENLM_ORDERS:
        logging.getLogger(__name__).warning(
            "KenLM's usual build, which most other decoders use, loads only orders 2 to 6, "
            f"not {model.order}"
        )
    orders = list(enumerate(pairwise(model.order_start.tolist()), 1))
    yield b"\\data\\\n"
    for n, (first, end) in orders:
        yield b"ngram %d=%d\n" % (n, end - first)
    speller = Speller(model)
    for n, (first, end) in orders:
        yield b"\n\\%d-grams:\n" % n
        for at in range(first, end, _LINES_AT_ONCE):
            yield speller.lines(at, min(at + _LINES_AT_ONCE, end), n < model.order)
    yield b"\n\\end\\\n"


def read_arpa(source: TextSource, encoding: str = "utf-8") -> NgramModel:
    """Read a model as KenLM, SRILM or IRSTLM write it, pruned or not."""
    return _Reader(source, encoding).read()


class _Reader:
    def __init__(self, source: TextSource, encoding: str) -> None:
        self._name = source_name(source)
        self._lines = enumerate(read_lines(source, encoding), 1)
        self._ids = {marker: i for i, marker in enumerate(MARKERS)}
        self._words: list[str] = []
        self._number, self._line = 0, ""
        # For each order: its n-grams' sorted `prefix * vocabulary + word`, and their two values.
        self._keys: list[NDArray[np.int64]] = []
        self._values: list[NDArray[np.float32]] = []

    def read(self) -> NgramModel:
        for n, count in enumerate(self._read_header(), 1):
            self._expect(f"\\{n}-grams:")
            heading = self._number
            words, values = self._read_section(n)
            if len(words) != count:
                cause = f"the header promises {count:,} {n}-grams, but there are {len(words):,}"
                raise InputError(self._name, heading, f"{cause}. Is the file cut off?")
            if n == 1:
                words = self._find_markers(words)
            self._index(words, values, heading)
        self._expect("\\end\\")
        start = np.cumsum([0, *map(len, self._keys)])
        prefix, word = np.divmod(np.concatenate(self._keys), len(self._words))
        prefix += np.repeat([-1, *start[:-2]], np.diff(start))
        log_prob, backoff = (np.maximum(np.concatenate(self._values), _NEVER) * _LN_10).T.copy()
        return NgramModel(
            self._words,
            start,
            prefix.astype(np.int32),
            word.astype(np.int32),
            log_prob,
            backoff,
        )

    def _fault(self, cause: str) -> InputError:
        return InputError(self._name, self._number or None, cause)

    def _advance(self) -> bool:
        """Move to the next line that has text."""
        for self._number, line in self._lines:  # noqa: B020
            if line := line.strip(" \t"):
                self._line = line
                return True
        self._line = ""
        return False

    def _expect(self, line: str) -> None:
        if self._line != line:
            found = excerpt(self._line) if self._line else "the end of the file"
            raise self._fault(f"expected {line}, but found {found}")

    def _read_header(self) -> list[int]:
        try:
            while self._advance() and self._line != "\\data\\" and not _IRSTLM.match(self._line):
                pass
        except InputError as error:
            if error.line is None:
                raise
            hint = ". A binary language model cannot be read: give its ARPA file"
            raise InputError(error.source, error.line, error.cause + hint) from None
        if irstlm := _IRSTLM.match(self._line):
            raise self._fault(
                f"this is IRSTLM's {irstlm[0]} form, whose figures are not ARPA's. "
                "Convert it with `compile-lm --text=yes`"
            )
        if not self._line:
            cause = (
                "this is not an ARPA file: it has no \\data\\ line. `stsg lm` makes one from text"
            )
            raise InputError(self._name, None, cause)
        counts: list[int] = []
        while self._advance() and (match := _COUNT.fullmatch(self._line)):
            if int(match[1]) != len(counts) + 1:
                raise self._fault(f"expected the number of {len(counts) + 1}-grams")
            counts.append(int(match[2]))
        if not 1 <= len(counts) <= MAX_ORDER:
            raise self._fault(f"the order must be from 1 to {MAX_ORDER}, not {len(counts)}")
        return counts

    def _read_section(self, n: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        ids, words, values = self._ids, array("i"), array("f")
        while self._advance() and self._line[0] != "\\":
            fields = split_tokens(self._line)
            try:
                if not n < len(fields) <= n + 2:
                    raise ValueError
                log_prob, backoff = float(fields[0]), float([*fields, "0"][n + 1])
                if not (log_prob < 1e-3 and backoff < -_NEVER):
                    raise ValueError
                if n == 1:
                    ids.setdefault(fields[1], len(ids))
                words.extend(map(ids.__getitem__, fields[1 : n + 1]))
            except ValueError:
                expected = f"a log-probability, {n} word{'s' * (n > 1)} and perhaps a back-off"
                raise self._fault(f"expected {expected}, not {excerpt(self._line)}") from None
            except KeyError as error:
                raise self._fault(f"{excerpt(error.args[0])} is not among the 1-grams") from None
            values.extend((log_prob, backoff))
        return np.asarray(words).reshape(-1, n), np.asarray(values).reshape(-1, 2)

    def _find_markers(self, unigrams: NDArray[np.int32]) -> NDArray[np.int32]:
        """Settles the vocabulary. A marker that the model lacks may be there in capitals."""
        capitals = {each.upper(): each for i, each in enumerate(MARKERS) if i not in unigrams}
        spellings = [capitals.get(word, word) for word in self._ids]
        self._words = list(dict.fromkeys(spellings))
        new_id = places(spellings, self._words)
        self._ids = dict(zip(self._ids, new_id.tolist(), strict=True))
        return new_id[unigrams]

    def _index(self, words: NDArray[np.int32], values: NDArray[np.float32], heading: int) -> None:
        def fault(row: np.integer, cause: str) -> InputError:
            ngram = " ".join(self._words[word] for word in words[row])
            return InputError(self._name, heading + 1 + int(row), f"{excerpt(ngram)} {cause}")

        if not self._keys:
            if BEGIN not in words or END not in words:
                raise InputError(self._name, heading, "the 1-grams must include <s> and </s>")
            if UNKNOWN not in words:
                words = np.append(words, np.full((1, 1), UNKNOWN, np.int32), axis=0)
                values = np.append(values, np.array([[_NEVER, 0]], np.float32), axis=0)
        keys = words[:, 0].astype(np.int64)
        for position, shorter in enumerate(self._keys, 1):
            prefix = np.searchsorted(shorter, keys)
            for row in np.flatnonzero(np.append(shorter, -1)[prefix] != keys)[:1]:
                raise fault(row, f"lacks its context among the {position}-grams")
            keys = prefix * len(self._words) + words[:, position]
        order = np.argsort(keys, kind="stable")
        for row in order[1:][np.diff(keys[order]) == 0][:1]:
            raise fault(row, "is listed twice")
        self._keys.append(keys[order])
        self._values.append(values[order])
