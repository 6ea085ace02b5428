"""The most probable derivation of a sentence."""

from collections.abc import Iterator
from functools import cache

from stsg.tag.derivations import Derivation
from stsg.tag.grammar import Grammar
from stsg.tag.reader import Reader
from stsg.tag.states import NO_OPTION, state
from stsg.tag.tables import NOTHING

_EMPTY_SPAN = (0, 0)


def best_derivation(grammar: Grammar, reader: Reader) -> Derivation | None:
    """That of the words in a reader whose tables maximise, or None if they are no sentence."""
    if not reader.sentence.mantissa:
        return None
    trees = _chosen_trees(reader)
    return Derivation.grow(grammar, lambda _site: next(trees))


def _chosen_trees(reader: Reader) -> Iterator[str | None]:
    """Follow the best edges in preorder. The chart stores none, but finds a cell's again."""
    tables, edges = reader.tables, reader.tables.edges
    best_edges = cache(reader.chart.best_edges)
    length = len(reader.words)
    unvisited = [(state(tables.form.start, "S" if length else "E"), (0, length))]
    while unvisited:
        parent, place = unvisited.pop()
        if place == _EMPTY_SPAN:
            edge, child, partner = int(tables.best.edge[parent]), place, place
        else:
            edge, child, partner = best_edges(*place)[tables.number[parent]]
        if edge == NOTHING:
            continue
        if edges.option[edge] != NO_OPTION:
            yield tables.form.options.tree[edges.option[edge]]
        first, second = (child, partner) if edges.first_is_child[edge] else (partner, child)
        unvisited += [(edges.second[edge], second), (edges.first[edge], first)]
