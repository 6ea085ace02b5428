"""The word links that sampling leaves."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import joined_links, ranges_of
from corpora.bitext import Bitext, Links
from corpora.workers import Workers, same
from stsg.synchronous._pairs import Pairs
from stsg.synchronous._relinking import vote_on_links
from stsg.synchronous.bases.lexical import lexical_base
from stsg.synchronous.bases.tables import BaseTables
from stsg.synchronous.derivations import Derivations
from stsg.synchronous.subsets import subset

_NODES_AT_ONCE = 1 << 21


def refined_links(
    bitext: Bitext, samples: list[Derivations], workers: Workers = Workers(1)
) -> Links:
    """The links that more than half of the samples have.

    A sample keeps each link whose words lie in one rule. A string word left with none is linked to
    the word of its rule that the lexical base most likely drew it from, unless that is null.
    """
    if not samples:
        return bitext.links
    base = lexical_base(Pairs(bitext))
    shared = workers.share(same, replace(base, production=base.production[:0]))

    def calls() -> Iterator[tuple[Any, ...]]:
        for rows in ranges_of(bitext.trees.start, _NODES_AT_ONCE):
            part, nodes = subset(bitext, slice(rows.start, rows.stop))
            piece = base.production[nodes], part, [each[nodes] for each in samples]
            yield shared, workers.share(same, piece)  # or it would wait on a cluster's scheduler

    return joined_links(workers.map(_voted, calls()))


def _voted(base: BaseTables, piece: tuple[NDArray[np.int32], Bitext, list[Derivations]]) -> Links:
    production, part, samples = piece
    return Links(*vote_on_links(Pairs(part), replace(base, production=production), samples))
