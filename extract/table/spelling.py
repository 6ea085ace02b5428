"""Spells counted rules, without any task needing more than one run of the corpus's pairs.

A block's rules occur all over the corpus. So their places are sorted by run, each run's are spelled
together, and the spellings go back to their blocks.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import ranges_of, starts
from corpora.workers import Result
from extract.cluster.tasks import Keep, Kept, Tasks
from extract.table.counting import Block, Piece, Pieces, Records
from stsg.synchronous import RuleSpeller, unpack_rules
from stsg.synchronous.rules import RuleShape

_Array = NDArray[Any]
Spelled = tuple[_Array, _Array, _Array, _Array, _Array, _Array]  # as from `unpack_rules`


def map_spelled(
    work: Callable[..., Result],
    shared: Sequence[Any],
    blocks: list[Block],
    pieces: Pieces,
    shape: RuleShape,
    tasks: Tasks,
) -> Iterator[Result]:
    """`work(*shared, rules, spelled)` for each block, in order."""
    cuts = pieces.cuts
    dealt = list(tasks.keeping(_sort_places, ((cuts, block.rules) for block in blocks)))
    # For each run, where each block's places start among all of the run's.
    firsts = [starts(each) for each in np.diff([start for start, _ in dealt]).T]
    most = max(1, blocks[0].size)
    groups = [(run, some) for run, x in enumerate(firsts) if x[-1] for some in ranges_of(x, most)]

    def calls() -> Iterator[tuple[Any, ...]]:
        for run, some in groups:
            of_blocks = dealt[some.start : some.stop]
            places = [kept[start[run] : start[run + 1]] for start, (kept,) in of_blocks]
            edges = firsts[run][some.start : some.stop + 1]
            yield pieces.shared[run], shape, places, edges - edges[0]

    spellings: list[list[Kept]] = [[] for _ in blocks]
    for (_, some), (edges, (packed,)) in zip(groups, tasks.keeping(_spell, calls()), strict=True):
        for block, (first, end) in zip(some, pairwise(edges.tolist()), strict=True):
            spellings[block] += [packed[first:end]] * (end > first)
    dealt.clear()
    last = (
        (work, cuts, block.rules, packed or np.empty(0, np.int32), *shared)
        for block, packed in zip(blocks, spellings, strict=True)
    )
    return (result for result, _ in tasks.keeping(_with_spellings, last))


def _by_run(cuts: NDArray[np.int64], rules: Records) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The rules' order by the run that each occurs in, and where each run's start in that."""
    run = np.searchsorted(cuts[1:], rules["place"]["pair"], side="right")
    run = run.astype(np.min_scalar_type(len(cuts)))  # NumPy sorts small integers by radix
    return np.argsort(run, kind="stable"), starts(np.bincount(run, minlength=len(cuts) - 1))


def _sort_places(keep: Keep, cuts: NDArray[np.int64], rules: Records) -> NDArray[np.int64]:
    order, start = _by_run(cuts, rules)
    keep(rules["place"].take(order))
    return start


def _spell(
    keep: Keep, piece: Piece, shape: RuleShape, places: Records, edges: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Keeps the packed spellings, and returns where those of the rules at `edges` start."""
    places = places.copy()
    places["pair"] -= piece.first
    packed, start = RuleSpeller(*piece.for_kernels(), shape).rules_at(places)
    keep(packed)
    return start[edges]


def _with_spellings(
    _: Keep,
    work: Callable[..., Result],
    cuts: NDArray[np.int64],
    rules: Records,
    packed: NDArray[np.int32],
    *shared: Any,
) -> Result:
    return work(*shared, rules, unpack_rules(packed, _by_run(cuts, rules)[0]))
