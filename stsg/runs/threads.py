"""The cores, and the pool that every job's threads come from."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType

from corpora.errors import StsgError


def all_cores() -> int:
    """The cores that this process may use, which a batch system may have narrowed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ThreadPool(ThreadPoolExecutor):
    """Of all cores by default. A failure drops the waiting tasks; Ctrl-C leaves the running too.

    Python sees a signal only between calls of a kernel. So a call that may be long goes through a
    pool, even of one thread, and the main thread does nothing but wait.
    """

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise StsgError(f"--threads must be at least 1, not {threads}")
        self.threads = threads or all_cores()
        super().__init__(self.threads)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        interrupted = isinstance(error, KeyboardInterrupt | SystemExit)
        self.shutdown(wait=not interrupted, cancel_futures=True)
