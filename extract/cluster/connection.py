"""A Dask cluster: the connection, and the steps of a table as its tasks."""

import time
from asyncio import run_coroutine_threadsafe
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from importlib.metadata import version
from operator import getitem
from typing import Any

from numpy.typing import NDArray

from corpora.errors import StsgError
from extract.table.tasks import Step

_SECONDS_TO_CONNECT = 5
_SECONDS_WITHOUT_WORKERS = 120
_SECONDS_BETWEEN_CHECKS = 0.5


class WorkerLostError(Exception):
    """A worker is gone, and with it a state that Dask cannot make again."""


class Cluster:
    """Its tasks are pure, so Dask itself repeats those that a lost worker held."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def workers(self) -> list[str]:
        """Their addresses, once there is at least one."""
        give_up = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not (workers := sorted(self._client.nthreads())):
            if time.monotonic() > give_up:
                raise StsgError(f"the cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} s")
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        return workers

    def submit(self, function: Callable[..., Any], *arguments: Any, on: str | None = None) -> Any:
        return self._client.submit(function, *arguments, workers=on and [on], pure=False)

    def gather(self, futures: Sequence[Any], needed: Collection[str] = ()) -> list[Any]:
        """Their results, unless one of the `needed` workers goes first."""
        from distributed import KilledWorker

        arrival = run_coroutine_threadsafe(
            self._client.gather(list(futures), asynchronous=True), self._client.loop.asyncio_loop
        )
        try:
            while not wait([arrival], _SECONDS_BETWEEN_CHECKS).done:
                if not set(self.workers()).issuperset(needed):
                    raise WorkerLostError
            results: list[Any] = arrival.result()
        except KilledWorker as error:
            raise StsgError(f"a task keeps ending its workers; is memory short? {error}") from None
        finally:
            arrival.cancel()
        return results

    def map(self, step: Step, calls: Iterable[Sequence[Any]], outputs: int) -> Iterator[list[Any]]:
        pending = []
        for arguments in calls:
            whole = self.submit(step, *arguments)
            pending.append(self._client.map(getitem, [whole] * outputs, range(outputs)))
        for pieces in pending:
            self.gather([self.submit(len, pieces[-1])])  # only to wait, and to see an error
            yield pieces

    def fetch(self, reference: Any) -> NDArray[Any]:
        array: NDArray[Any] = self.gather([reference])[0]
        return array


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """TLS and all else about the connection come from Dask's own configuration."""
    if address is None:
        yield None
        return
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise StsgError("--scheduler needs Dask: install stsg with its 'cluster' extra") from None
    # Pieces of the corpus go with their tasks, so that a lost one can be sent again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise StsgError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            try:
                _require_same_version(client)
                yield Cluster(client)
            except Exception as error:
                if isinstance(error, CancelledError) or client.status != "running":
                    raise StsgError(
                        f"the scheduler at {address} was lost; go on with --resume"
                    ) from None
                raise


def _require_same_version(client: Any) -> None:
    for worker, found in client.run(version, "stsg", on_error="return").items():
        if found != version("stsg"):
            has = f"stsg {found}" if isinstance(found, str) else "no stsg"
            raise StsgError(f"the worker at {worker} has {has}; install stsg {version('stsg')}")
