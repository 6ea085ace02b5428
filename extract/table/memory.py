"""Estimates of the memory that each stage needs, made before it starts. They err upward."""

import ctypes
import math
import os
from typing import NamedTuple

import numpy as np

from corpora.bitext import Bitext
from corpora.errors import StsgError
from extract.settings import NODES_TO_LEARN_FROM, Settings
from extract.table.counting import Counting, tally
from stsg.runs.sizes import spell_size
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.rules import JoinLimits, RuleShape
from stsg.synchronous.subsets import subset

RULES_IN_A_BLOCK = 100_000  # that are spelled and written at a time

# In bytes.
LEFT_BY_LEARNING = 250 << 20  # SciPy, the weights, and holes in the heap
_PROGRAM = 130 << 20
_WORD = 200  # of a vocabulary: its text, its counts, and its links in a table
_BLOCK = 600 * RULES_IN_A_BLOCK
_SPAN = 4
_COUNT_SLOT = 48  # with the half-sized table that it is copied from
_SEATED_RULE = 400
_WORKING_TALLY = 260
_WAITING_TALLY = 120
_FOLD_TABLE = 150 << 20  # for counting, beyond the least
_LEARNING = 100 << 20
_LEARNING_NODE = 450
_LEARNING_THREAD = 60 << 20

_PILOT_PAIRS = range(500, 5000)
_TALLIES_IN_A_TASK = range(50_000, 1_000_000)
_MOST_TASKS = 128  # where memory allows; each hands a piece to each part
_MINIMAL = Counting(RuleShape(), JoinLimits(1, 0, 0), string_is_source=False)


class Plan(NamedTuple):
    tasks: int  # runs of pairs to count, and also parts to merge
    threads: int
    spills: bool


def expected_tallies(counting: Counting, bitext: Bitext, samples: list[Derivations]) -> float:
    """From pairs all over the corpus. More pairs share more of their rules, so this is high."""
    pairs = np.clip(len(bitext) // 50, _PILOT_PAIRS.start, _PILOT_PAIRS.stop)
    pilot, nodes = subset(bitext, np.arange(0, len(bitext), max(1, len(bitext) // pairs)))
    found = tally(counting, pilot, [each[nodes] for each in samples])
    return len(found) * len(bitext.trees.label) / len(pilot.trees.label)


def require_room(limit: int, bitext: Bitext, settings: Settings, shards: int, learn: bool) -> None:
    """Refuse a job that cannot fit. `shards` counts those on this machine."""
    samples = min(settings.samples, settings.sweeps) if settings.method == "sampled" else 0
    if samples:
        rules = expected_tallies(_MINIMAL, bitext, [])
        counts = shards * _COUNT_SLOT * 2 ** math.ceil(math.log2(2 * rules))
        # Each node also has its production and, with a cluster, its place in a shard.
        needed = _resident(bitext, samples + (1 if shards else 3))
        needed += int(_SEATED_RULE * rules) if settings.keeps_tables else counts
        if needed > limit:
            needed = max(needed, _least_for_table(bitext, samples))
            raise StsgError(
                f"--memory is {spell_size(limit)}, but the sampler's state needs about "
                f"{spell_size(needed)}; fewer --samples or --threads need less"
            )
    require_room_for_table(limit, bitext, samples, learn)


def require_room_for_table(limit: int, bitext: Bitext, samples: int, learn: bool) -> None:
    least = _least_for_table(bitext, samples)
    needed = least + (_for_learning(bitext) if learn else 0)
    if needed > limit:
        raise StsgError(
            f"--memory is {spell_size(limit)}, but this corpus needs about {spell_size(needed)}"
            + f", or {spell_size(least)} with --no-learn" * learn
        )


def room_for_fold(bitext: Bitext, samples: int) -> int:
    """The limit for a table that is made only to learn from."""
    return _least_for_table(bitext, samples) + _FOLD_TABLE


def threads_for_learning(limit: int | None, bitext: Bitext, samples: int, threads: int) -> int:
    """Each has a heap and an index of the rules to itself."""
    if limit is None:
        return threads
    spare = limit - _least_for_table(bitext, samples) - _for_learning(bitext)
    return max(1, min(threads, 2 + spare // _LEARNING_THREAD))


def return_freed_memory() -> None:
    """glibc keeps each thread's freed memory for that thread, where it counts against a cap."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def plan_table(
    limit: int | None, counting: Counting, bitext: Bitext, samples: list[Derivations], threads: int
) -> Plan:
    """Without a limit, aim for half of the machine's memory."""
    resident = _resident(bitext, len(samples))
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = max(limit or machine // 2, _least_for_table(bitext, len(samples)))
    tallies, free = expected_tallies(counting, bitext, samples), limit - resident - _BLOCK
    spills = tallies * _WAITING_TALLY > free / 2
    room = (free if spills else free / 2) / _WORKING_TALLY
    threads = max(1, min(threads, int(room / _TALLIES_IN_A_TASK.start)))
    wanted = max(min(_TALLIES_IN_A_TASK.stop, tallies / threads), tallies / _MOST_TASKS)
    in_a_task = min(max(wanted, _TALLIES_IN_A_TASK.start), room / threads)
    return Plan(math.ceil(tallies / in_a_task), threads, spills)


def _resident(bitext: Bitext, samples: int) -> int:
    """With GHKM's derivations and the samples."""
    parts = bitext.trees, bitext.strings, bitext.links
    arrays = sum(getattr(value, "nbytes", 0) for part in parts for value in vars(part).values())
    words = len(bitext.trees.words) + len(bitext.strings.words)
    return _PROGRAM + arrays + words * _WORD + (samples + 1) * _SPAN * len(bitext.trees.label)


def _for_learning(bitext: Bitext) -> int:
    """A fold's table, language model and decoder, and every fold's translations."""
    nodes = min(len(bitext.trees.label), NODES_TO_LEARN_FROM)
    return _LEARNING + _LEARNING_NODE * nodes + _WORD * len(bitext.strings.words)


def _least_for_table(bitext: Bitext, samples: int) -> int:
    return _resident(bitext, samples) + _BLOCK + _TALLIES_IN_A_TASK.start * _WORKING_TALLY
