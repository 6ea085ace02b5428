"""A Dask cluster: the connection, the health of its workers, and tasks on them."""

import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from operator import itemgetter
from typing import Any, NamedTuple

from numpy.typing import NDArray

from corpora.errors import StsgError, missing_extra
from corpora.workers import Calls, Result, ahead, same
from extract.cluster.lending import Lender, Loan
from extract.cluster.shared import Shared, call
from extract.cluster.tasks import Kept, Tasks, joined

_SECONDS_TO_CONNECT = 5
_SECONDS_WITHOUT_WORKERS = 120
_SECONDS_PAUSED = 30  # Dask pauses a worker that is short of memory; it may recover by spilling
_SECONDS_BETWEEN_CHECKS = 0.5
_CALLS_AHEAD = 3  # for each worker, so that none waits for the client

# It is called on workers that may lack stsg, so it must not refer to this module.
_installed_version = partial(version, "stsg")


class WorkerLostError(Exception):
    """A worker is gone, and with it a state that Dask cannot make again."""


class _Remote(NamedTuple):
    """Some items of one of the arrays that a step kept."""

    outcome: Any  # the future of the step's result and arrays
    array: int
    first: int
    end: int

    def __getitem__(self, items: slice) -> "_Remote":  # type: ignore[override]
        first, end, _ = items.indices(self.end - self.first)
        return self._replace(first=self.first + first, end=self.first + end)


class Cluster(Tasks):
    """Its tasks are pure, so Dask itself repeats those that a lost worker held."""

    is_remote = True

    def __init__(self, client: Any) -> None:
        self._client = client
        self._name, self._serial = f"stsg-{uuid.uuid4().hex}", count()  # of this job's tasks
        self._checked: set[str] = set()  # the workers that have this version
        self._paused_since: dict[str, float] = {}
        super().__init__(len(self.workers()))
        self.lender = Lender(client, self._name, self.submit)

    def workers(self) -> list[str]:
        """The addresses of those that can take tasks, once there is at least one."""
        give_up = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not (workers := self._survey()):
            if time.monotonic() > give_up:
                raise StsgError(f"the cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} s")
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        return workers

    def submit(self, function: Callable[..., Any], *arguments: Any, on: str | None = None) -> Any:
        key = f"{self._name}-{next(self._serial)}"
        return self._client.submit(function, *arguments, key=key, workers=on and [on])

    def gather(self, futures: Sequence[Any], needed: Collection[str] = ()) -> list[Any]:
        """Their results. If they are bound to the `needed` workers, none of those may go first."""
        from asyncio import run_coroutine_threadsafe  # slow to import

        from distributed import KilledWorker

        # If it were to raise errors, a gathering that is given up would log a traceback.
        gathering = self._client.gather(list(futures), errors="skip", asynchronous=True)
        arrival = run_coroutine_threadsafe(gathering, self._client.loop.asyncio_loop)
        try:
            while not wait([arrival], _SECONDS_BETWEEN_CHECKS).done:
                if not set(self.workers()).issuperset(needed):
                    raise WorkerLostError
                self._require_none_waiting()
            if not needed:
                self._survey()  # a worker that joined just now may have had a part in the results
            results: list[Any] = arrival.result()
            if len(results) < len(futures):
                results = [future.result() for future in futures]  # raises the first error
        except KilledWorker as error:
            raise StsgError(f"a task keeps ending its workers; is memory short? {error}") from None
        finally:
            arrival.cancel()
        return results

    def share(self, make: Callable[..., object], *arguments: Any) -> Any:
        """The arguments stay here, and must not change. Hold the result for as long as any array
        is in use that a step made from it and kept."""
        return self.lender.lend(partial(Shared, make, *arguments))

    def map(self, work: Callable[..., Result], calls: Calls) -> Iterator[Result]:
        started = (self._start(call, work, each, self._sealed) for each in calls)
        for future, _loans in ahead(started, _CALLS_AHEAD * self.count):
            yield self.gather([future])[0]

    def map_python(
        self, work: Callable[..., Result], calls: Calls, least: int = 0
    ) -> Iterator[Result]:
        return self.map(work, calls)

    def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return next(self.map(work, [arguments]))

    def keeping(
        self, step: Callable[..., Result], calls: Calls
    ) -> Iterator[tuple[Result, list[Kept]]]:
        """Kept arrays stay on the workers, and only the pieces asked for travel."""
        outcomes = (self._start(_run, step, each, self._cut) for each in calls)
        started = ((each, self.submit(itemgetter(0, 1), each), loans) for each, loans in outcomes)
        for outcome, summary, _loans in ahead(started, _CALLS_AHEAD * self.count):
            result, lengths = self.gather([summary])[0]
            yield result, [_Remote(outcome, k, 0, length) for k, length in enumerate(lengths)]

    def _start(
        self,
        caller: Callable[..., Any],
        work: Callable[..., Any],
        arguments: Sequence[Any],
        prepare: Callable[[Any], Any],
    ) -> tuple[Any, list[Loan]]:
        """A call's future, and the loans that must outlast it."""
        loans = [each for each in arguments if isinstance(each, Loan)]
        return self.submit(caller, work, *map(prepare, arguments)), loans

    def _cut(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return [self.submit(_piece, *each) for each in argument]
        return self._sealed(argument)

    def _sealed(self, argument: Any) -> Any:
        """Dask would search every container for futures, item by item."""
        return argument.future if isinstance(argument, Loan) else Shared(same, argument)

    def _survey(self) -> list[str]:
        """The workers that have not been paused for long. New ones get their version checked."""
        listed = self._client.sync(self._client.scheduler.identity)["workers"]
        self._require_same_version(listed.keys() - self._checked)
        self._paused_since = {
            worker: self._paused_since.get(worker, time.monotonic())
            for worker, facts in listed.items()
            if facts["status"] == "paused"
        }
        stalled = self._stalled()
        if stalled and len(stalled) == len(listed):
            raise _short_of_memory(stalled[0])
        return sorted(listed.keys() - stalled)

    def _stalled(self) -> list[str]:
        long_ago = time.monotonic() - _SECONDS_PAUSED
        return sorted(worker for worker, since in self._paused_since.items() if since < long_ago)

    def _require_none_waiting(self) -> None:
        """Dask leaves a task with the worker that it was given to, however long that is paused."""
        for worker in self._stalled():
            if any(self._name in str(key) for key in self._client.processing().get(worker, ())):
                raise _short_of_memory(worker)

    def _require_same_version(self, workers: Collection[str]) -> None:
        if not workers:
            return
        answers = self._client.run(_installed_version, workers=list(workers), on_error="return")
        for worker, found in answers.items():
            if found == version("stsg"):
                self._checked.add(worker)
            elif isinstance(found, str | PackageNotFoundError):  # any other error: it has left
                has = f"stsg {found}" if isinstance(found, str) else "no stsg"
                raise StsgError(f"the worker at {worker} has {has}; install stsg {version('stsg')}")


def _short_of_memory(worker: str) -> StsgError:
    return StsgError(
        f"the worker at {worker} has been paused for {_SECONDS_PAUSED} s, for lack of memory; "
        "give the workers more, and go on with --resume"
    )


def _run(step: Callable[..., Result], *arguments: Any) -> tuple[Result, list[int], list[Any]]:
    kept: list[NDArray[Any]] = []
    result = call(step, kept.append, *(joined(a) if isinstance(a, list) else a for a in arguments))
    return result, list(map(len, kept)), kept


def _piece(outcome: tuple[Any, Any, list[NDArray[Any]]], array: int, first: int, end: int) -> Any:
    return outcome[2][array][first:end]


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """TLS and all else about the connection come from Dask's own configuration."""
    if address is None:
        yield None
        return
    try:
        import dask

        from extract.cluster.client import Client
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    # A call's piece of the corpus goes with its task, and is dropped with it.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise StsgError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            try:
                cluster = Cluster(client)
                with closing(cluster.lender):
                    yield cluster
            except Exception as error:
                if isinstance(error, CancelledError) or client.status != "running":
                    raise StsgError(
                        f"the scheduler at {address} was lost; go on with --resume"
                    ) from None
                raise
