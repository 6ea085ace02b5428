"""The sampler's shards on a cluster. Each worker keeps its pairs, and sends only changes."""

import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from corpora.bitext import Bitext
from corpora.errors import StsgError
from extract.cluster.connection import Cluster, WorkerLostError
from stsg.pitman_yor import Restaurants
from stsg.synchronous import Pairs
from stsg.synchronous.bases.tables import BaseTables
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.shards import Answer, Shard, Sweep, batches_for
from stsg.synchronous.subsets import Rows, subset

_MOST_LOSSES_IN_A_ROW = 5


class _Held:
    """A worker's shard. It counts its turns, since Dask would rebuild a lost one as it began."""

    def __init__(self, number: int, bitext: Bitext, base: BaseTables, state: Derivations) -> None:
        own = np.arange(len(bitext), dtype=np.int64)
        self._shard = Shard(number, Pairs(bitext), base, state.copy(), own)
        self._turns = self._bytes_made = 0

    def take_turn(self, turns: int, sweep: Sweep, turn: int, changes: list[bytes]) -> bytes:
        made = self._after(turns).take_turn(sweep, turn, changes)
        self._turns += 1
        self._bytes_made = len(made) + (self._bytes_made if turn else 0)
        return made

    def outcome(self, turns: int, _last_turn: bytes) -> tuple[Derivations, int]:
        return self._after(turns).derivations, self._bytes_made

    def answer(self, turns: int, question: Callable[[Restaurants], Answer]) -> Answer:
        return question(self._after(turns).moves.restaurants)

    def _after(self, turns: int) -> Shard:
        if turns != self._turns:
            raise WorkerLostError
        return self._shard


class RemoteShards:
    """Shards that outlive their workers.

    The derivations come back after each sweep. If a worker is lost, the same shards are made again
    from those on the workers that are left, so the result is the same.
    """

    def __init__(
        self, pairs: Pairs, base: BaseTables, derivations: Derivations, count: int, cluster: Cluster
    ) -> None:
        self.batches, self.derivations = batches_for(pairs.count, count), derivations
        self._bitext, self._base, self._count, self._cluster = pairs.bitext, base, count, cluster
        self._held: list[tuple[str, Any]] = []  # each shard's worker and future
        self._nodes: list[Rows] = []
        self._turns = 0
        self._surviving(lambda: None)

    def run(self, sweep: Sweep) -> int:
        outcomes = self._surviving(lambda: self._play(sweep))
        for nodes, (state, _) in zip(self._nodes, outcomes, strict=True):
            self.derivations.view(np.uint32)[nodes, 0] = state.view(np.uint32)[:, 0]
        return sum(made for _, made in outcomes) * (self._count - 1)

    def ask(self, question: Callable[[Restaurants], Answer]) -> Answer:
        def ask_first() -> Answer:
            worker, held = self._held[0]
            asked = self._cluster.submit(_Held.answer, held, self._turns, question, on=worker)
            answer: Answer = self._cluster.gather([asked], [worker])[0]
            return answer

        return self._surviving(ask_first)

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
        self._nodes, self._turns = [], 0
        for number, worker in zip(range(self._count), cycle(self._cluster.workers())):
            bitext, nodes = subset(self._bitext, np.arange(number, len(self._bitext), self._count))
            base = replace(self._base, production=self._base.production[nodes])
            held = self._cluster.submit(
                _Held, number, bitext, base, self.derivations[nodes], on=worker
            )
            self._held.append((worker, held))
            self._nodes.append(nodes)
        self._play(Sweep(self.batches))

    def _play(self, sweep: Sweep) -> list[tuple[Derivations, int]]:
        submit = self._cluster.submit
        changes: list[Any] = []
        for turn in sweep.turns:
            changes = [
                submit(_Held.take_turn, held, self._turns, sweep, turn, changes, on=worker)
                for worker, held in self._held
            ]
            self._turns += 1
        outcomes = [
            submit(_Held.outcome, held, self._turns, last, on=worker)
            for (worker, held), last in zip(self._held, changes, strict=True)
        ]
        return self._cluster.gather(outcomes, [worker for worker, _ in self._held])
