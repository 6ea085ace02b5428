"""Segmentations as *cuts*: for each token of a corpus, whether a segment ends with it."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor.corpus import Corpus
from stsg.adaptor.grammar import Grammar
from stsg.adaptor.settings import Decode

SLOTS = 32
_BITS = np.uint32(1) << np.arange(SLOTS, dtype=np.uint32)


def rules_of_labels(grammar: Grammar, labels: Sequence[str]) -> NDArray[np.uint8]:
    """For each rule, whether it expands one of the labels."""
    return np.array([rule.parent in labels for rule in grammar.rules], np.uint8)


def segments(corpus: Corpus, cuts: NDArray[Any]) -> Iterator[list[str]]:
    """Each line's segments, with their tokens joined."""
    return (line.split(" ") if line else [] for line in corpus.cut_lines(cuts))


def cut(tokens: Sequence[str], flags: Sequence[bool]) -> list[str]:
    """One line's segments."""
    pairs = zip(tokens, flags, strict=True)
    text = "".join([token + " " if is_cut else token for token, is_cut in pairs])
    return text.rstrip(" ").split(" ") if text else []


class Votes(Protocol):
    """One chain's tally of sampled cuts, in a space that does not grow with their number."""

    def add(self, cuts: NDArray[np.uint32]) -> None: ...

    def named_arrays(self) -> dict[str, NDArray[Any]]:
        """The tally itself: writing to these arrays restores it."""

    def winner(self, others: Sequence[Self], margin: float = 0) -> NDArray[np.uint32]:
        """The cuts that win when the other chains' votes are counted too.

        A cut that is voted on alone needs a lead of more than `margin`, which may be negative.
        """


class BoundaryVotes:
    """Each cut is made if enough samples have it, whatever else they have."""

    def __init__(self, lines: Sentences, draws: NDArray[np.uint32] | None = None) -> None:
        self.lead = np.zeros(len(lines.word), np.int32)  # votes for, less votes against
        if draws is not None:
            self.lead += 2 * np.bitwise_count(draws).astype(np.int32) - SLOTS

    def add(self, cuts: NDArray[np.uint32]) -> None:
        self.lead += 2 * cuts.astype(np.int32) - 1

    def named_arrays(self) -> dict[str, NDArray[Any]]:
        return {"lead": self.lead}

    def winner(self, others: Sequence[Self], margin: float = 0) -> NDArray[np.uint32]:
        return (sum((other.lead for other in others), self.lead) > margin).astype(np.uint32)


class LineVotes:
    """Each line's most frequent segmentations, in a fixed space (Misra & Gries 1982).

    Counts are exact while a line has shown at most SLOTS segmentations. After that, each is low
    by at most 1 / (SLOTS + 1) of the votes. Blank lines have no row.
    """

    def __init__(self, lines: Sentences, draws: NDArray[np.uint32] | None = None) -> None:
        self.first = lines.start[:-1][np.diff(lines.start) > 0]  # each line's first token
        self.counts = np.full((len(self.first), SLOTS), draws is not None, np.int32)
        # By token, a bit for each slot.
        self.cuts = np.zeros(len(lines.word), np.uint32) if draws is None else draws

    def add(self, cuts: NDArray[np.uint32]) -> None:
        same = self._agreeing(cuts)
        slot = np.bitwise_count(~same & (same - np.uint32(1)))  # the lowest that agrees
        new = np.flatnonzero(same == 0)
        slot[new] = self.counts[new].argmin(1)
        full = new[self.counts[new, slot[new]] > 0]
        self.counts[full] -= 1
        kept = np.ones(len(slot), bool)
        kept[full] = False
        self.counts[np.arange(len(slot)), slot] += kept
        written = self._by_token(_BITS[slot] * kept)
        self.cuts = self.cuts & ~written | written * cuts

    def named_arrays(self) -> dict[str, NDArray[Any]]:
        return {"cuts": self.cuts, "counts": self.counts}

    def winner(self, others: Sequence[Self], margin: float = 0) -> NDArray[np.uint32]:
        chains = [self, *others]
        best = np.zeros_like(self.cuts)
        most = np.full(len(self.first), -1)
        for votes, slot in product(chains, range(SLOTS)):
            cuts = votes.cuts >> np.uint32(slot) & np.uint32(1)
            support = sum(other._support(cuts) for other in chains)
            best = np.where(self._by_token(support > most), cuts, best)
            most = np.maximum(most, support)
        return best

    def _support(self, cuts: NDArray[np.uint32]) -> NDArray[np.int64]:
        """Each line's votes for these cuts."""
        agrees = (self._agreeing(cuts)[:, None] & _BITS) != 0
        return np.asarray(self.counts.sum(1, where=agrees))

    def _agreeing(self, cuts: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """For each line, a bit for each slot that holds these cuts."""
        agrees = self.cuts ^ (cuts - np.uint32(1))
        agrees[self.first[1:] - 1] = agrees[-1:] = 2**SLOTS - 1  # a line's end is always a cut
        return np.asarray(np.bitwise_and.reduceat(agrees, self.first))

    def _by_token(self, by_line: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(by_line, np.diff(self.first, append=len(self.cuts)))


def new_votes(decode: Decode, lines: Sentences, draws: NDArray[np.uint32] | None = None) -> Votes:
    """With no votes, or with one for each bit of `draws`."""
    return (BoundaryVotes if decode == "boundary" else LineVotes)(lines, draws)


def winning_cuts(chains: Sequence[Votes], each: int, threshold: float) -> NDArray[np.uint32]:
    """Of chains with `each` votes, where a cut needs more than that share of them all."""
    return chains[0].winner(chains[1:], round((2 * threshold - 1) * each * len(chains), 6))
