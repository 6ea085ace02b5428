"""What a fit says about each string that an adaptor might cache, whether a stick or not."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.variational._parser import Parser
from stsg.adaptor.variational._tally import PARTS, Places, Tally
from stsg.adaptor.variational.posterior import Posterior, Weights
from stsg.adaptor.variational.stick_breaking import Vector
from stsg.adaptor.variational.sticks import Sticks
from stsg.adaptor.variational.workers import Workers, blocks, share

# These two bound the memory: the weaker half of the candidates goes once there are too many.
_MOST_CANDIDATES = 2_000_000
_BLOCKS_AT_ONCE = 32

# Records with an "adaptor", a "length" and the sums of an `Evidence`.
Candidates = NDArray[np.void]
_SUMS = ("cached", "anew", "without", "likeliest", "loss")


@dataclass(frozen=True)
class Evidence:
    """Sums over each candidate's places. The posterior's sticks are the first candidates."""

    candidates: Sticks
    cached: Vector  # its expected uses as a stick
    anew: Vector  # the times that it is expected to be derived anew
    without: Vector  # the same if it had no stick
    likeliest: Vector  # the greatest term of that sum
    loss: Vector  # of log-probability, if it could not be used

    def worth(self) -> Vector:
        """Roughly what the bound gains from a stick, once its string and count are paid for."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.loss + np.log(self.anew / self.cached) - self.cached + 1)


class Gathered:
    """All the candidates in the lines and the sticks' strings, in parts that threads share.

    It counts the places whose posterior is above `least`.
    """

    def __init__(
        self, posterior: Posterior, weights: Weights, lines: Sentences, least: float, pool: Executor
    ) -> None:
        tallies = _tallies(posterior, weights, lines, least, pool)
        sticks = _joined([tally.found[: tally.sticks] for tally in tallies])
        self._sticks = sticks.take(np.argsort(sticks["start"]))
        self._others = [tally.found[tally.sticks :] for tally in tallies]
        self._tokens = np.concatenate([lines.word, posterior.sticks.tokens])
        self._symbols = posterior.compiled.adaptor_symbol
        self._pool = pool

    def lowest_of_best(self, score: Callable[[Candidates], Vector], most: int) -> Vector:
        """For each adaptor, the lowest score of its `most` best candidates that are not sticks."""

        def best(scores: Vector) -> Vector:
            return np.partition(scores, -most)[-most:] if len(scores) > most else scores

        def of_part(part: Candidates) -> list[Vector]:
            scores, adaptors = score(part), part["adaptor"].copy()
            return [best(scores[adaptors == each]) for each in range(len(self._symbols))]

        by_adaptor = zip(*share(self._pool, of_part, self._others), strict=True)
        return np.array([best(np.concatenate(each)).min(initial=np.inf) for each in by_adaptor])

    def evidence(self, matter: Callable[[Candidates], NDArray[np.bool_]]) -> Evidence:
        """For the sticks, the single tokens, and the other candidates that matter."""

        def kept(part: Candidates) -> Candidates:
            return part.compress(matter(part) | (part["length"] == 1))

        others = _joined(share(self._pool, kept, self._others))
        # Ties between candidates go to the one that is met first, so the hash decides nothing.
        met = np.lexsort((-others["length"], -self._symbols[others["adaptor"]], others["start"]))
        found = _joined([self._sticks, others.take(met)])
        strings = Sticks.at(self._tokens, found["adaptor"].copy(), found["start"], found["length"])
        return Evidence(strings, *(found[name] for name in _SUMS))


def _joined(parts: list[Candidates]) -> Candidates:
    """As bytes, since NumPy would copy records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _tallies(
    posterior: Posterior, weights: Weights, lines: Sentences, least: float, pool: Executor
) -> list[Tally]:
    sticks, offset = posterior.sticks, len(lines.word)
    workers = Workers(posterior.compiled, sticks.index, pool)
    workers.weigh(weights)
    own_strings = Places.of_sticks(sticks, offset)
    tallies = [Tally(part, own_strings, _MOST_CANDIDATES // PARTS) for part in range(PARTS)]
    uses = np.append(np.zeros(len(sticks)), 1)  # in the corpus at any depth; a line's is last

    def in_lines(parser: Parser, first: int, end: int) -> Places:
        return parser.places_in_lines(lines.start[first : end + 1], lines.word, least)

    def in_sticks(parser: Parser, first: int, end: int) -> Places:
        return parser.places_in_sticks(first, end, offset, least)

    runs = blocks(lines.start, posterior.compiled, most=len(lines))
    while runs:
        some, runs = runs[:_BLOCKS_AT_ONCE], runs[_BLOCKS_AT_ONCE:]
        last = [] if runs else blocks(sticks.start, posterior.compiled)
        places = workers.map((in_lines, some), (in_sticks, last))
        for each in places[: len(some)] + places[len(some) :][::-1]:
            each.hand_down(uses)
        share(pool, partial(Tally.add, all_places=places, uses=uses), tallies)
        del places, each  # before the next are found
    return tallies
