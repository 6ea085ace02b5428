"""Python-bound work on several cores."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeVar

_Chunk = TypeVar("_Chunk")
_Result = TypeVar("_Result")

_LEAST_CHUNKS = 4  # fewer do not repay starting the workers


def map_chunks(
    work: Callable[[_Chunk], _Result], chunks: Sequence[_Chunk], threads: int | None
) -> Iterator[_Result]:
    """In order. `threads` counts processes, and is all cores by default.

    joblib's workers, unlike those of multiprocessing, do not run the caller's script again.
    """
    if threads == 1 or len(chunks) < _LEAST_CHUNKS:
        return map(work, chunks)
    from joblib import Parallel, delayed

    pool = Parallel(threads or -1, backend="loky", return_as="generator", batch_size=1)
    return pool(delayed(_in_worker)(work, chunk, os.getpid()) for chunk in chunks)  # type: ignore[no-any-return]


def _in_worker(work: Callable[[_Chunk], _Result], chunk: _Chunk, parent: int) -> _Result:
    if os.getpid() != parent:
        _end_with(parent)
    return work(chunk)


@cache
def _end_with(parent: int) -> None:
    """A worker whose parent was killed would otherwise wait for more work, holding its pipes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
