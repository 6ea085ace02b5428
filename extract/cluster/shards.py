"""The sampler's shards on a cluster. Each worker keeps its pairs, and sends only changes."""

import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Bitext
from corpora.errors import StsgError
from corpora.workers import same
from extract.cluster.connection import Cluster, WorkerLostError
from extract.cluster.mail import Address, Mailbox
from stsg.pitman_yor import Restaurants
from stsg.synchronous import Audiences, Pairs
from stsg.synchronous.bases.tables import BaseTables
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.shards import (
    Answer,
    Mail,
    Shard,
    Sweep,
    audiences_for,
    batches_for,
    pairs_of,
)
from stsg.synchronous.subsets import subset

_MOST_LOSSES_IN_A_ROW = 5


class _Played(NamedTuple):
    """What a shard did in a sweep."""

    bytes_sent: int
    nodes: NDArray[np.integer]  # whose spans changed, as the whole corpus numbers them
    spans: NDArray[np.uint32]


def _packed(derivations: Derivations) -> NDArray[np.uint32]:
    """A view with one number for each span."""
    return derivations.view(np.uint32)[:, 0]


class _Held:
    """A worker's shard. It counts its sweeps, since Dask would rebuild a lost one as it began."""

    def __init__(
        self,
        number: int,
        bitext: Bitext,
        base: BaseTables,
        state: Derivations,
        first_nodes: NDArray[np.int64],
        audiences: Audiences | None,
    ) -> None:
        """`first_nodes` says where each of its pairs begins in the whole corpus."""
        own, self._start = np.arange(len(bitext), dtype=np.int64), bitext.trees.start
        self._offsets = first_nodes - self._start[:-1]
        self._shard = Shard(number, Pairs(bitext), base, state.copy(), own, audiences)
        self._mailbox, self._sweeps = Mailbox(number), 0

    def address(self) -> Address:
        return self._mailbox.address

    def play(self, sweeps: int, sweep: Sweep, addresses: list[Address]) -> _Played | None:
        """None if it had to give up."""
        mail: Mail = []
        with self._mailbox.open_to(addresses) as swap:
            shard = self._after(sweeps)
            before = _packed(shard.derivations).copy()
            for step in sweep.steps:
                mail = swap(shard.take_step(sweep, step, mail))
            self._sweeps += 1
            changed = np.flatnonzero(_packed(shard.derivations) != before)
            nodes = changed + np.repeat(self._offsets, np.diff(changed.searchsorted(self._start)))
            nodes = nodes.astype(np.min_scalar_type(nodes.max(initial=0)))
            return _Played(shard.bytes_sent, nodes, _packed(shard.derivations)[changed])
        return None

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
        for shard in played:
            _packed(self.derivations)[shard.nodes] = shard.spans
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
        bitext, self._sweeps = self._pairs.bitext, 0
        audiences = self._cluster.submit(same, audiences_for(self._pairs, self._base, self._count))
        for number, worker in zip(range(self._count), cycle(self._cluster.workers())):
            rows = pairs_of(number, self._count, len(bitext))
            part, nodes = subset(bitext, rows)
            base = replace(self._base, production=self._base.production[nodes])
            given = part, base, self.derivations[nodes], bitext.trees.start[rows], audiences
            held = self._cluster.submit(_Held, number, *given, on=worker)
            self._held.append((worker, held))
        self._addresses = self._gather(self._call(_Held.address))
        self._play(Sweep(self.batches))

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
