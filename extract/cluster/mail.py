"""Rounds of messages between tasks that run at the same time, straight from worker to worker.

With n shards a round has n² messages. As tasks of their own they would swamp Dask's scheduler, so
they go over the workers' own connections, as Dask's shuffle does, and with its security. That takes
a worker's `handlers`, `rpc` and `state`, which no other module touches. Dask's own way, an actor,
needs a client on every worker, and cannot tell a task that it has been cancelled.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakValueDictionary

_HANDLER = "stsg_mail"
_SECONDS_BETWEEN_CHECKS = 0.5

_Item = TypeVar("_Item")
_Letter = tuple[int, int, bytes]  # its round, its sender, and an item


class Address(NamedTuple):
    worker: str
    name: str


class AbandonedError(Exception):
    """A sender has failed or cannot be reached, or the job no longer wants this task."""


class Inbox(Generic[_Item]):
    """Made in a task, on the worker where it stays."""

    def __init__(self) -> None:
        from distributed import get_worker

        self.address = Address(get_worker().address, uuid.uuid4().hex)
        self.arrivals: SimpleQueue[_Item | None] = SimpleQueue()  # None: give up
        _inboxes[self.address.name] = self

    def next_letter(self) -> _Item:
        from distributed import Status, get_worker

        worker = get_worker()
        while worker.status in (Status.running, Status.paused):
            if worker.state.tasks[worker.get_current_task()].state == "cancelled":
                break
            with suppress(Empty):
                if (letter := self.arrivals.get(timeout=_SECONDS_BETWEEN_CHECKS)) is not None:
                    return letter
                break
        raise AbandonedError


class Mailbox(Inbox[_Letter]):
    """`number` is its place among the addresses."""

    def __init__(self, number: int) -> None:
        from distributed import get_worker

        super().__init__()
        self._number, self._round = number, 0
        self._by_round: defaultdict[int, dict[int, bytes]] = defaultdict(dict)  # then by sender
        get_worker().handlers[_HANDLER] = deliver

    @contextmanager
    def open_to(
        self, addresses: Sequence[Address]
    ) -> Iterator[Callable[[Sequence[bytes]], list[bytes]]]:
        """Gives a function that sends an item to each address, and returns the one from each.

        If this task fails, or the others cannot go on, they all leave their blocks early.
        """
        from distributed import secede

        secede()  # so that a task which this one waits for never waits for its thread
        try:
            yield partial(self._swap, addresses)
        except AbandonedError:
            self._abandon(addresses)
        except Exception:
            self._abandon(addresses)
            raise

    def _swap(self, addresses: Sequence[Address], items: Sequence[bytes]) -> list[bytes]:
        self._round += 1
        for address, item in zip(addresses, items, strict=True):
            self._send(address, (self._round, self._number, item))
        while len(self._by_round[self._round]) < len(addresses):
            of_round, sender, item = self.next_letter()
            self._by_round[of_round][sender] = item
        return [item for _, item in sorted(self._by_round.pop(self._round).items())]

    def _abandon(self, addresses: Sequence[Address]) -> None:
        for address in addresses:
            self._send(address, None)

    def _send(self, address: Address, letter: _Letter | None) -> None:
        from distributed import get_worker

        worker = get_worker()

        async def post() -> None:
            try:
                await getattr(worker.rpc(address.worker), _HANDLER)(to=address.name, letter=letter)
            except Exception:
                self.arrivals.put(None)

        if address.worker == worker.address:
            deliver(address.name, letter)
        else:
            worker.loop.add_callback(post)


_inboxes: WeakValueDictionary[str, Inbox[Any]] = WeakValueDictionary()  # of this process


def deliver(to: str, letter: object) -> None:
    if inbox := _inboxes.get(to):
        inbox.arrivals.put(letter)
