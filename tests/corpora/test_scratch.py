import re
import time
from pathlib import Path

import numpy as np
import pytest

from corpora import scratch
from corpora._pages import Mapping


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, Mapping)


def test_only_large_arrays_within_a_folder_are_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "LARGE", 100)
    parts = [np.arange(first, first + 10) for first in range(0, 90, 10)]
    with scratch.within(tmp_path):
        small, large = scratch.joined(parts[:2], np.int32), scratch.joined(parts, np.int32)
        zeros = scratch.zeros((50, 2), np.uint16)
    assert list(map(is_mapped, (small, large, zeros, scratch.copy(large)))) == [0, 1, 1, 0]
    assert scratch.in_memory(small) is small
    assert not is_mapped(scratch.in_memory(large[1:]))
    zeros[7, 1] = 3
    assert (small.tolist(), large.tolist(), zeros.sum()) == ([*range(20)], [*range(90)], 3)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_pages_are_handed_back_and_lose_nothing(tmp_path):
    def resident():
        return int(re.search(r"RssFile:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10

    with (tmp_path / "sparse").open("w+b") as file:
        file.truncate(scratch.RESIDENT * 5 // 4)
        array = np.frombuffer(scratch.mapped(file, writable=True), np.uint8)
    before, array[5] = resident(), 1
    assert array.max() == 1
    give_up = time.monotonic() + 60
    while resident() - before > scratch.RESIDENT:
        assert time.monotonic() < give_up
        time.sleep(0.01)
    assert array[:8].tolist() == [0, 0, 0, 0, 0, 1, 0, 0]
