"""Reading a sentence one word at a time."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from corpora.errors import StsgError
from corpora.signatures import require_text
from corpora.text import TextSource, read_blocks, source_name, split_tokens
from stsg.tag._chart import Chart
from stsg.tag.grammar import Grammar
from stsg.tag.tables import Tables

# Growth is judged from this many words, since a single one can be unusually costly.
_RECENT_WORDS = 4
# A smaller chart is too irregular to extrapolate, and too cheap to need it.
_WORDS_FOR_A_TREND, _BYTES_FOR_A_TREND = 20, 4 << 20

Words = str | Sequence[str]


class TooLongError(StsgError):
    """An input whose chart would pass the memory limit."""


class Probability(NamedTuple):
    """mantissa * 2 ** exponent, which no length of input can make underflow."""

    mantissa: float
    exponent: int = 0

    def __float__(self) -> float:
        return math.ldexp(self.mantissa, self.exponent)

    @property
    def log(self) -> float:
        """The natural logarithm, which is -inf for 0."""
        return math.log(self.mantissa) + self.exponent * math.log(2) if self.mantissa else -math.inf

    def given(self, whole: "Probability") -> "Probability":
        """This as a share of a probability that includes it; 0 if that is 0."""
        if not self.mantissa:
            return self
        return Probability(self.mantissa / whole.mantissa, self.exponent - whole.exponent)

    @property
    def bits(self) -> float:
        """The surprisal, which rounding does not take below 0."""
        return max(0.0, -self.log / math.log(2))


class Prediction(NamedTuple):
    """The probability of each possible next word, the likeliest first, and of the end."""

    words: dict[str, float]
    end: float


def as_words(words: Words) -> tuple[str, ...]:
    return tuple(split_tokens(words) if isinstance(words, str) else words)


def read_sentence_lines(source: TextSource, encoding: str, grammar: Grammar) -> Iterator[str]:
    """Each as soon as it arrives. Trees or a table are refused, unless they are its language."""
    for number, block in enumerate(read_blocks(source, encoding)):
        lines = block[:-1].split("\n")
        if number == 0 and not set(grammar.vocabulary).issuperset(split_tokens(lines[0])):
            require_text(source_name(source), lines)
        yield from lines


class Reader:
    """The words so far, with a chart that each further word extends. For one thread at a time."""

    def __init__(self, tables: Tables, memory: int) -> None:
        self.tables, self._memory = tables, memory
        self.chart = Chart(tables, min(memory, 2**62))
        self._words: list[str] = []
        # For each length, while the prefix is possible. The chart may lag a word behind.
        self._prefixes = [Probability(tables.constant(tables.form.start, "Z"))]
        self._bytes = [0]

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self._words)

    @property
    def prefix(self) -> Probability:
        """The total probability of the sentences that begin with the words so far."""
        return self._prefixes[-1]

    @property
    def sentence(self) -> Probability:
        """The probability of the words so far as a whole sentence."""
        if not self._words:
            return Probability(self.tables.constant(self.tables.form.start, "E"))
        if not self.prefix.mantissa:
            return self.prefix
        self._catch_up()
        return Probability(*self.chart.inside(self.tables.start_inside))

    def read(self, word: str) -> float:
        """Take one more word, and return its surprisal in bits: inf if it is impossible."""
        before = self.prefix
        symbol = self.tables.form.word(word)
        if symbol is not None and before.mantissa:
            self._prefixes += self._forward([symbol])
        else:
            self._prefixes.append(Probability(0.0))
        self._words.append(word)
        return self.prefix.given(before).bits

    def predict(self) -> Prediction:
        """The distribution of what comes next. It is all 0 after an impossible prefix."""
        vocabulary = self.tables.form.words if self.prefix.mantissa else {}
        shares = (
            float(forward.given(self.prefix)) for forward in self._forward(vocabulary.values())
        )
        ranked = sorted(zip(vocabulary, shares, strict=True), key=lambda pair: -pair[1])
        end = float(self.sentence.given(self.prefix))
        return Prediction({word: share for word, share in ranked if share}, end)

    def rewind(self, length: int = 0) -> None:
        """Keep only the first words."""
        if not 0 <= length <= len(self._words):
            raise ValueError(f"cannot rewind to {length} of {len(self._words)} words")
        del self._words[length:], self._prefixes[length + 1 :], self._bytes[length + 1 :]
        self.chart.truncate(length)

    def seek(self, words: Words) -> "Reader":
        """Have read just these words, keeping the work on those that they begin with."""
        wanted = as_words(words)
        shared = 0
        while shared < min(len(wanted), len(self._words)) and wanted[shared] == self._words[shared]:
            shared += 1
        self.rewind(shared)
        for word in wanted[shared:]:
            self.read(word)
            if self.prefix.mantissa:
                self._refuse_if_too_long(len(wanted))
        return self

    def surprisals(self) -> list[float]:
        """The bits of each word so far, and then of ending here."""
        values = [*self._prefixes, self.sentence]
        return [after.given(before).bits for before, after in pairwise(values)]

    def _forward(self, symbols: Collection[int]) -> list[Probability]:
        if not symbols:
            return []
        self._catch_up()
        states = [self.tables.chart_state(symbol, "P") for symbol in symbols]
        with self._within_memory():
            return [Probability(*value) for value in self.chart.forward(states)]

    def _catch_up(self) -> None:
        if len(self.chart) < len(self._words):
            symbol = self.tables.form.word(self._words[-1])
            assert symbol is not None, "only a possible prefix is extended"
            with self._within_memory():
                self.chart.push(self.tables.chart_state(symbol, "S"))
            self._bytes.append(self.chart.used_bytes)

    @contextmanager
    def _within_memory(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            self.chart.truncate(len(self._words))
            raise self._too_long(f"at word {len(self._words)} its chart passes") from None

    def _refuse_if_too_long(self, length: int) -> None:
        if _forecast(self._bytes, length) > self._memory:
            raise self._too_long(f"the chart of its {length:,} words would pass")

    def _too_long(self, finding: str) -> TooLongError:
        return TooLongError(
            f"the input is too long: {finding} the memory limit of {self._memory / 2**20:g} MiB;"
            " shorten it, or raise the limit with --memory"
        )


def _forecast(sizes: list[int], length: int) -> float:
    """A low estimate of a chart's bytes at a length, from its size at each length so far.

    It spares the time of filling memory. Later words seldom cost less than recent ones, and a
    chart that has grown as a power of the length through two doublings seldom stops doing so.
    """
    done = len(sizes) - 1
    recent = sizes[-1 - _RECENT_WORDS :]
    steady = sizes[done] + (recent[-1] - recent[0]) / _RECENT_WORDS * (length - done - 1)
    if done < _WORDS_FOR_A_TREND or sizes[done] < _BYTES_FOR_A_TREND:
        return steady
    doubling = min(sizes[done] / sizes[done // 2], sizes[done // 2] / sizes[done // 4])
    return max(steady, sizes[done] * math.pow(length / done, math.log2(doubling)) / 2)
