import gc
import threading
import weakref

import numpy as np
import pytest

from stsg.adaptor.variational.workers import share
from stsg.runs.threads import ThreadPool


@pytest.mark.parametrize("threads", [1, 3])
def test_every_thread_takes_part_and_the_results_are_in_order(threads):
    together = threading.Barrier(threads, timeout=60)
    with ThreadPool(threads) as pool:
        assert share(pool, lambda n: (together.wait(), -n)[1], range(9)) == list(range(0, -9, -1))
        assert share(pool, abs, []) == []


def test_a_failure_is_raised_and_drops_the_rest():
    begun = []
    with ThreadPool(1) as pool, pytest.raises(ZeroDivisionError):
        share(pool, lambda n: begun.append(n) or 1 / n, [1, 0, 2, 3])
    assert begun == [1, 0]


def test_results_are_freed_without_the_garbage_collector():
    gc.disable()
    try:
        with ThreadPool(2) as pool:
            results = [weakref.ref(each) for each in share(pool, np.zeros, [1, 2, 3])]
        assert [each() for each in results] == [None] * 3
    finally:
        gc.enable()
