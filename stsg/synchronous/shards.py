"""Shards of the sampling, and the threads that run them.

The shards take blocks of pairs in turn. Each samples its pairs against its own copy of the counts
that it may want. After each batch, two rounds of mail bring the copies in step: see _exchange.pxd.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from stsg.pitman_yor import Restaurants
from stsg.runs.options import MOST_SHARDS
from stsg.runs.threads import ThreadPool
from stsg.synchronous._audiences import Audiences, find_audiences
from stsg.synchronous._exchange import Exchange
from stsg.synchronous._gibbs import GibbsMoves
from stsg.synchronous._moves import shuffle
from stsg.synchronous._pairs import Pairs
from stsg.synchronous._scorer import Scorer
from stsg.synchronous.bases.tables import BaseTables
from stsg.synchronous.derivations import Derivations

_USUAL_BATCHES, _FEWEST_BATCHES = 16, 4
_MANY_SHARDS = 8
_MOST_PAIRS_IN_A_BATCH = 1 << 14
# A larger corpus is not all resident (`corpora.scratch`), so it is visited in runs of pairs.
_MOST_NODES_AT_RANDOM = 1 << 23
_PAIRS_IN_A_RUN = 256
_FEWEST_BLOCKS = 128  # of a shard, so that all have about the same work
_TOLERANCE = 1 / 16  # within a sweep, the share by which a count may change untold

Answer = TypeVar("Answer")
Mail = Sequence[bytes]  # an item from each shard, or for each


@dataclass(frozen=True)
class Sweep:
    """What every shard is to do. Sweep 0 only counts the rules."""

    batches: int
    number: int = 0
    alpha: Sequence[float] = ()
    seed: int = 0
    temperature: float = 1.0
    swap: bool = True
    run: int = 1  # of a shard's pairs, which stay together when they are shuffled

    @property
    def steps(self) -> range:
        """Mail is delivered between one and the next."""
        return range(2 * self.batches + 1)

    def stream(self, step: int, shard: int = 0) -> int:
        return (self.number << 32) + step * MOST_SHARDS + shard


def batches_for(pairs: int, shards: int) -> int:
    """Beyond `_MANY_SHARDS`, a shard's batch keeps its size, since a round has n² letters."""
    usual = _USUAL_BATCHES * _MANY_SHARDS // max(shards, _MANY_SHARDS)
    return max(_FEWEST_BATCHES, usual, -(-pairs // (shards * _MOST_PAIRS_IN_A_BATCH)))


def run_for(derivations: Derivations) -> int:
    return 1 if len(derivations) <= _MOST_NODES_AT_RANDOM else _PAIRS_IN_A_RUN


def shuffled(count: int, run: int, seed: int, stream: int) -> NDArray[np.int64]:
    """The numbers below `count`, with runs of consecutive ones in random order."""
    firsts = np.arange(0, count, run, dtype=np.int64)
    shuffle(firsts, seed, stream)
    return _runs(firsts, run, count)


def _runs(firsts: NDArray[np.int64], length: int, end: int) -> NDArray[np.int64]:
    numbers: NDArray[np.int64] = np.add.outer(firsts, np.arange(length))
    return numbers[numbers < end]


def _block_for(pairs: int, shards: int) -> int:
    """Neighbours stay together, since they share rare words, and pages of memory."""
    return max(1, min(pairs // (shards * _FEWEST_BLOCKS), _PAIRS_IN_A_RUN))


def pairs_of(shard: int, shards: int, pairs: int) -> NDArray[np.int64]:
    block = _block_for(pairs, shards)
    firsts = np.arange(shard * block, pairs, shards * block, dtype=np.int64)
    return _runs(firsts, block, pairs)


def audiences_for(pairs: Pairs, base: BaseTables, shards: int) -> Audiences | None:
    if shards == 1:
        return None
    return find_audiences(pairs, base.production, shards, _block_for(pairs.count, shards))


class Shard:
    """One shard, with the pairs that are its own. A lone one has no `audiences`.

    `ledger` has the counts of the rules that it owns, and every rule is in one shard's.
    """

    def __init__(
        self,
        number: int,
        pairs: Pairs,
        base: BaseTables,
        derivations: Derivations,
        own: NDArray[np.int64],
        audiences: Audiences | None,
    ) -> None:
        self.number, self.derivations, self._own = number, derivations, own
        self._node_start, labels = pairs.bitext.trees.start, len(pairs.bitext.trees.labels)
        counts = Restaurants(labels, 0, 1, has_tables=False, has_origins=not audiences)
        self._exchange = Exchange(counts, audiences) if audiences else None
        self.ledger = self._exchange.ledger if self._exchange else counts
        self.moves = GibbsMoves(Scorer(pairs, base, derivations), counts, self._exchange)
        self.bytes_sent = self.bytes_received = 0  # in the last sweep
        self._batches: list[NDArray[np.int64]] = []

    @property
    def work(self) -> int:
        """So far: the counts that its moves have looked up, and the records it has handled."""
        return self.moves.look_ups + (self._exchange.handled if self._exchange else 0)

    def take_step(self, sweep: Sweep, step: int, mail: Mail) -> Mail:
        """`mail` is what each shard sent this one in the step before. Returns what it sends."""
        batch, is_settling = divmod(step, 2)
        if step == 0:
            self._begin(sweep)
        if self._exchange and not is_settling:
            self._exchange.correct(mail)
        if batch < sweep.batches and not is_settling:
            self._visit(sweep, batch)
        if not self._exchange:
            return [b""]
        if is_settling:
            sent = self._exchange.settle(mail, _TOLERANCE if batch + 1 < sweep.batches else 0)
        else:
            sent = self._exchange.report()
        self.bytes_received += self._travelling(mail)
        self.bytes_sent += self._travelling(sent)
        return sent

    def _begin(self, sweep: Sweep) -> None:
        order, stream = self._own, sweep.stream(0, self.number)
        if sweep.number:
            order = order[shuffled(len(order), sweep.run, sweep.seed, stream)]
        self._batches = np.array_split(order, sweep.batches)
        if sweep.run > 1:  # runs differ much in their work, and all wait for the slowest batch
            nodes = np.cumsum(self._node_start[order + 1] - self._node_start[order])
            ends = nodes[-1] * np.arange(1, sweep.batches) // sweep.batches
            self._batches = np.split(order, nodes.searchsorted(ends))
        self.bytes_sent = self.bytes_received = 0
        set_alpha(self.moves.restaurants, sweep.alpha)

    def _visit(self, sweep: Sweep, batch: int) -> None:
        pairs, stream = self._batches[batch], sweep.stream(batch + 1, self.number)
        if sweep.number:
            self.moves.sample(pairs, sweep.seed, stream, sweep.temperature, sweep.swap)
        else:
            self.moves.count(pairs)

    def _travelling(self, mail: Mail) -> int:
        return sum(len(item) for number, item in enumerate(mail) if number != self.number)


def set_alpha(restaurants: Restaurants, alpha: Sequence[float]) -> None:
    for label, concentration in enumerate(alpha):
        restaurants.set_parameters(label, 0, concentration)


class Shards(Protocol):
    """Runs the shards, here or on a cluster. When made, it has counted the rules."""

    batches: int
    derivations: Derivations

    def run(self, sweep: Sweep) -> int:
        """Bring `derivations` one sweep on. Returns the bytes that went from shard to shard."""
        ...

    def ask(self, question: Callable[[Restaurants], Answer]) -> list[Answer]:
        """Call a function on each shard's ledger."""
        ...


class LocalShards:
    """A thread for each shard."""

    def __init__(
        self, pairs: Pairs, base: BaseTables, derivations: Derivations, count: int
    ) -> None:
        self.batches, self.derivations = batches_for(pairs.count, count), derivations
        audiences = audiences_for(pairs, base, count)
        owned = (pairs_of(k, count, pairs.count) for k in range(count))
        self.members = [
            Shard(k, pairs, base, derivations, own, audiences) for k, own in enumerate(owned)
        ]
        self._pool = ThreadPool(count)
        self.run(Sweep(self.batches))

    def run(self, sweep: Sweep) -> int:
        if len(self.members) == 1:
            # It waits for no mail. It still works on the pool, so that this thread hears Ctrl-C.
            take_step = partial(self.members[0].take_step, sweep, mail=[])
            list(self._pool.map(take_step, sweep.steps[:-1:2]))
            return 0
        mail: list[Mail] = [[]] * len(self.members)
        for step in sweep.steps:
            sent = self._pool.map(Shard.take_step, self.members, repeat(sweep), repeat(step), mail)
            mail = list(zip(*sent, strict=True))
        return sum(shard.bytes_sent for shard in self.members)

    def ask(self, question: Callable[[Restaurants], Answer]) -> list[Answer]:
        return list(self._pool.map(question, [shard.ledger for shard in self.members]))
