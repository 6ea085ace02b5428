"""Large values that the client keeps, and sends to a worker whenever one asks.

Dask's scheduler keeps a task's arguments so that it can repeat the task, and cannot make scattered
data again. So a large value's task has none of it, and only asks the client for it. The scheduler
can repeat that task like any other.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from extract.cluster.mail import AbandonedError, Inbox, deliver


class Loan:
    """A value that workers can ask for as long as this object lives."""

    def __init__(self, make: Callable[[], object]) -> None:
        self.make = make
        self.future: Any = None  # of the value


class _Refusal(NamedTuple):
    error: Exception


class Lender:
    """`topic` names this client's requests, and `submit` is as `Cluster.submit`."""

    def __init__(self, client: Any, topic: str, submit: Callable[..., Any]) -> None:
        self._client, self._topic, self._submit = client, topic, submit
        self._loans, self._numbers = WeakValueDictionary[int, Loan](), count()
        self._thread = ThreadPoolExecutor(1)  # so that one value at a time is in memory
        client.subscribe_topic(topic, self._hear)

    def lend(self, make: Callable[[], object], on: str | None = None) -> Loan:
        """`make` is called here for each request. It must give the same each time."""
        loan = self._loans[number := next(self._numbers)] = Loan(make)
        loan.future = self._submit(_borrow, self._topic, number, on=on)
        return loan

    def close(self) -> None:
        self._client.unsubscribe_topic(self._topic)
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _hear(self, event: tuple[float, tuple[int, str, str]]) -> None:
        with suppress(RuntimeError):  # it has closed
            self._thread.submit(self._answer, *event[1])

    def _answer(self, number: int, worker: str, inbox: str) -> None:
        try:
            sent = self._client.scatter([self._loans[number].make()], workers=worker, hash=False)
            self._client.run(_hand_over, inbox, sent[0].key, workers=[worker])
        except (TimeoutError, ConnectionError):  # if the worker is still there, it is paused
            self._client.run(deliver, inbox, None, workers=[worker], on_error="ignore")
        except Exception as error:
            self._client.run(deliver, inbox, _Refusal(error), workers=[worker], on_error="ignore")


def _borrow(topic: str, number: int) -> object:
    from distributed import Reschedule, get_worker, secede

    inbox = Inbox[object]()
    get_worker().log_event(topic, [number, *inbox.address])
    secede()  # the worker has other tasks to do meanwhile
    try:
        answer = inbox.next_letter()
    except AbandonedError:
        raise Reschedule from None
    if isinstance(answer, _Refusal):
        raise answer.error
    return answer


def _hand_over(inbox: str, key: str, dask_worker: Any) -> None:
    deliver(inbox, dask_worker.data[key])
