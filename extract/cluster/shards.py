"""The sampler's shards on a cluster. Each worker keeps its pairs, and sends only changes."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Bitext
from corpora.errors import StsgError
from corpora.workers import same
from extract.cluster.connection import Cluster, WorkerLostError
from extract.cluster.mail import Address, Mailbox
from extract.cluster.shared import Shared, call
from stsg.pitman_yor import Restaurants
from stsg.synchronous import Audiences, Pairs
from stsg.synchronous.bases.tables import BaseTables
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.shards import Answer, Mail, Shard, Sweep, audiences_for, batches_for, pairs_of
from stsg.synchronous.subsets import subset

_MOST_LOSSES_IN_A_ROW = 5
_NODES_AT_ONCE = 1 << 18


class _Changed(NamedTuple):
    nodes: NDArray[np.integer]  # as the whole corpus numbers them
    spans: NDArray[np.uint32]


class _Played(NamedTuple):
    """What a shard did in a sweep."""

    bytes_sent: int
    changes: list[_Changed]


class _Given(NamedTuple):
    """What a shard is made from."""

    bitext: Bitext
    base: BaseTables
    state: Derivations
    first_nodes: NDArray[np.int64]  # where each of its pairs begins in the whole corpus


def _packed(derivations: Derivations) -> NDArray[np.uint32]:
    """A view with one number for each span."""
    return derivations.view(np.uint32)[:, 0]


class _Held:
    """A worker's shard. It counts its sweeps, since Dask would rebuild a lost one as it began."""

    def __init__(self, number: int, given: _Given, audiences: Audiences | None) -> None:
        bitext, state = given.bitext, given.state
        own, self._start = np.arange(len(bitext), dtype=np.int64), bitext.trees.start
        self._offsets = given.first_nodes - self._start[:-1]
        self._shard = Shard(number, Pairs(bitext), given.base, state.copy(), own, audiences)
        self._told = _packed(state).copy()  # the spans that the client has
        self._mailbox, self._sweeps = Mailbox(number), 0

    def address(self) -> Address:
        return self._mailbox.address

    def play(self, sweeps: int, sweep: Sweep, addresses: list[Address]) -> _Played | None:
        """None if it had to give up."""
        mail: Mail = []
        with self._mailbox.open_to(addresses) as swap:
            shard = self._after(sweeps)
            for step in sweep.steps:
                mail = swap(shard.take_step(sweep, step, mail))
            self._sweeps += 1
            return _Played(shard.bytes_sent, list(self._changes()))
        return None

    def _changes(self) -> Iterator[_Changed]:
        """Piece by piece, which keeps NumPy's work in the cache."""
        spans = _packed(self._shard.derivations)
        for first in range(0, len(spans), _NODES_AT_ONCE):
            now, told = (each[first : first + _NODES_AT_ONCE] for each in (spans, self._told))
            changed = np.flatnonzero(now != told)
            told[:] = now
            nodes = changed + first
            low, high = self._start.searchsorted([first, first + len(now) - 1], "right")
            by_pair = np.diff(nodes.searchsorted(self._start[low - 1 : high + 1]))
            nodes += np.repeat(self._offsets[low - 1 : high], by_pair)
            yield _Changed(nodes.astype(np.min_scalar_type(nodes.max(initial=0))), now[changed])

    def answer(self, sweeps: int, question: Callable[[Restaurants], Answer]) -> Answer:
        return question(self._after(sweeps).ledger)

    def _after(self, sweeps: int) -> Shard:
        if sweeps != self._sweeps:
            raise WorkerLostError
        return self._shard


class RemoteShards:
    """Shards that outlive their workers.

    The spans that changed come back after each sweep. If a worker is lost, the same shards are made
    again from the derivations, on the workers that are left, so the result is the same.
    """

    def __init__(
        self, pairs: Pairs, base: BaseTables, derivations: Derivations, count: int, cluster: Cluster
    ) -> None:
        self.batches, self.derivations = batches_for(pairs.count, count), derivations
        self._pairs, self._base, self._count, self._cluster = pairs, base, count, cluster
        self._held: list[tuple[str, Any]] = []  # each shard's worker and future
        self._addresses: list[Address] = []
        self._sweeps = 0
        self._surviving(lambda: None)

    def run(self, sweep: Sweep) -> int:
        played = self._surviving(lambda: self._play(sweep))
        for nodes, spans in chain.from_iterable(shard.changes for shard in played):
            _packed(self.derivations)[nodes] = spans
        return sum(shard.bytes_sent for shard in played)

    def ask(self, question: Callable[[Restaurants], Answer]) -> list[Answer]:
        return self._surviving(
            lambda: self._gather(self._call(_Held.answer, self._sweeps, question))
        )

    def _surviving(self, work: Callable[[], Answer]) -> Answer:
        for _ in range(_MOST_LOSSES_IN_A_ROW):
            try:
                if not self._held:
                    self._hand_out()
                return work()
            except WorkerLostError:
                logging.getLogger(__name__).warning("a worker was lost; repeating this sweep")
                self._held = []
        raise StsgError("the cluster keeps losing workers; is their memory short?")

    def _hand_out(self) -> None:
        lend, submit, self._sweeps = self._cluster.lender.lend, self._cluster.submit, 0
        workers = list(islice(cycle(self._cluster.workers()), self._count))
        audiences = audiences_for(self._pairs, self._base, self._count)
        self._audiences = lend(partial(Shared, same, audiences), workers[0])
        parts = [lend(partial(self._given, number), on) for number, on in enumerate(workers)]
        for number, on in enumerate(workers):
            held = submit(call, _Held, number, parts[number].future, self._audiences.future, on=on)
            self._held.append((on, held))
        self._addresses = self._gather(self._call(_Held.address))
        del parts  # so that the workers can drop them
        self._play(Sweep(self.batches))

    def _given(self, number: int) -> Shared:
        bitext = self._pairs.bitext
        rows = pairs_of(number, self._count, len(bitext))
        part, nodes = subset(bitext, rows)
        base = replace(self._base, production=self._base.production[nodes])
        return Shared(_Given, part, base, self.derivations[nodes], bitext.trees.start[rows])

    def _play(self, sweep: Sweep) -> list[_Played]:
        played = self._gather(self._call(_Held.play, self._sweeps, sweep, self._addresses))
        if not all(played):
            raise WorkerLostError
        self._sweeps += 1
        return played

    def _call(self, method: Callable[..., object], *arguments: Any) -> list[Any]:
        return [self._cluster.submit(method, held, *arguments, on=on) for on, held in self._held]

    def _gather(self, futures: list[Any]) -> list[Any]:
        return self._cluster.gather(futures, [worker for worker, _ in self._held])
