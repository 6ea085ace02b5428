"""All that does not depend on the input, solved once and laid out for the chart."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stsg.tag._chart import GEOMETRIES
from stsg.tag._factors import Factors, Side
from stsg.tag.fixed_points import Floats, best_derivations, total_probabilities
from stsg.tag.grammar import Grammar
from stsg.tag.linear import factorise, square_matrix
from stsg.tag.normal_form import NormalForm
from stsg.tag.states import (
    CHAIN,
    CONSTANT,
    Integers,
    build_edges,
    count_states,
    leaves,
    state,
    states_of_shape,
)
from stsg.tag.trees import GrammarError

NOTHING = -1

# An item is built only if its guard is there: for an inside item, the forward value of the same
# symbol in its slot; for a two-piece forward value, an item that derives its first piece.
_GUARDS = {"S": "P", "SE": "PZ", "SZ": "PZ", "ES": "EP", "SS": "SP", "SP": "SZ"}


class Table(NamedTuple):
    """Row r has the entries starts[r] to starts[r + 1] of the other arrays."""

    starts: NDArray[np.intc]
    targets: NDArray[np.intc]
    others: NDArray[np.intc]
    edges: NDArray[np.intc]
    weights: Floats


class Closure(NamedTuple):
    up: Table
    down: Table
    scales: Floats


class Tables:
    """A grammar compiled for one purpose: sums, the best derivation, or expected counts.

    `edges`, `best` and `constants` use the states of `states.py`. The chart has only those that
    can be derived, renumbered in the order in which chains are solved; `number` translates.
    """

    def __init__(self, grammar: Grammar, purpose: Literal["sum", "best", "count"] = "sum") -> None:
        self.maximise, self.counting = purpose == "best", purpose == "count"
        self.form = form = NormalForm(grammar, merge_sites=not self.counting)
        size, edges = count_states(form), build_edges(form)
        self.best = best_derivations(size, leaves(form), edges)
        self.edges = edges
        derivable = np.isfinite(self.best.log_value)
        if self.maximise:
            self.constants = np.exp(self.best.log_value)
        else:
            constant = edges.where(edges.geometry == CONSTANT)
            self.constants = total_probabilities(derivable, leaves(form), constant).value

        self._size = int(derivable.sum())
        self.number = np.where(derivable, np.cumsum(derivable) - 1, NOTHING)
        live = derivable[edges.first] & derivable[edges.second]
        self._solve_chains(np.flatnonzero(live & (edges.geometry == CHAIN)))
        self._index_products(np.flatnonzero(live & (edges.geometry > CHAIN)))

        self.start_inside = self.chart_state(form.start, "S")
        self.start_prefix = self.chart_state(form.start, "P")
        self.wraps = bool(derivable[states_of_shape(form, "SS")].any())
        self.itself = np.arange(self._size, dtype=np.intc)
        self._choose_items()

    def chart_state(self, symbol: int, shape: str) -> int:
        return int(self.number[state(symbol, shape)])

    def constant(self, symbol: int, shape: str) -> float:
        return float(self.constants[state(symbol, shape)])

    def _solve_chains(self, chosen: Integers) -> None:
        weights = self.edges.weight[chosen] * self.constants[self.edges.partner[chosen]]
        chosen, weights = chosen[weights > 0], weights[weights > 0]
        chains = self.edges.where(chosen)
        if not self.maximise:
            self._factorise(self.number[chains.parent], self.number[chains.child], weights)
        parent, child = self.number[chains.parent], self.number[chains.child]
        self.chains = _table(self._size, child, parent, edges=chosen, weights=weights)
        if self.maximise:
            nothing, ones = _table(self._size, child[:0], child[:0]), np.ones(self._size)
            reverse = _table(self._size, parent, child, weights=weights)
            self.upward = Closure(self.chains, nothing, ones)
            self.downward = Closure(reverse, nothing, ones)

    def _factorise(self, parent: Integers, child: Integers, weights: Floats) -> None:
        """Write the sum of all chains as (I - U)⁻¹ D (I - L)⁻¹, and renumber the states to suit."""
        factors = factorise(square_matrix(self._size, parent, child, weights))
        if not factors:
            raise GrammarError(
                "the grammar has a cycle that adds no word and is left with a probability too"
                " small for doubles (under about 1e-16); remove the cycle or raise that probability"
            )
        self.number = np.where(self.number == NOTHING, NOTHING, factors.place[self.number])
        self.upward = _closure(factors, Side.LOWER, Side.UPPER)
        self.downward = _closure(factors, Side.UPPER, Side.LOWER)

    def _index_products(self, chosen: Integers) -> None:
        """Index the edges that widen an item by geometry and partner."""
        edges = self.edges.where(chosen)
        parent, child = self.number[edges.parent], self.number[edges.child]
        rows = edges.geometry * self._size + self.number[edges.partner]
        prefix = np.isin(edges.parent, self._of_shapes("P", "EP", "SP", "PZ"))
        inside, size = ~prefix, len(GEOMETRIES) * self._size
        self.to_parent = _table(size, rows[inside], parent[inside], child[inside], chosen[inside])
        self.to_child = _table(size, rows[prefix], child[prefix], parent[prefix])
        self._operands = np.concatenate([child, self.number[edges.partner]])
        empty = np.unique(edges.partner[edges.geometry == GEOMETRIES["cc"]])
        self.empty_partners = {
            int(self.number[s]): float(self.constants[s]) for s in empty if self.constants[s] > 0
        }

    def _choose_items(self) -> None:
        """Give each state its guard. Unless counting, store only those that are looked up."""
        self.guards = np.full(self._size, NOTHING, dtype=np.intc)
        for shape, guard_shape in _GUARDS.items():
            guarded, guards = (self.number[self._of_shapes(s)] for s in (shape, guard_shape))
            self.guards[guarded[guarded != NOTHING]] = guards[guarded != NOTHING]
        needed = np.concatenate([self._operands, self.guards, [self.start_inside]])
        self.kept = (np.isin(self.itself, needed) | self.counting).astype(np.uint8)

    def _of_shapes(self, *shapes: str) -> Integers:
        return np.concatenate([states_of_shape(self.form, shape) for shape in shapes])


def _closure(factors: Factors, up: Side, down: Side) -> Closure:
    def sweep(side: Side, by_pivot: bool) -> Table:
        starts, targets, weights = factors.entries(side, by_pivot)
        nothing = np.full(len(targets), NOTHING, dtype=np.intc)
        return Table(starts, targets, nothing, nothing, weights)

    return Closure(sweep(up, True), sweep(down, False), factors.scales)


def _table(
    size: int,
    rows: Integers,
    targets: Integers,
    others: Integers | int = NOTHING,
    edges: Integers | int = NOTHING,
    weights: Floats | float = 1.0,
) -> Table:
    order = np.argsort(rows, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=size))], dtype=np.intc)
    targets_, others_, edges_ = (
        np.full(len(rows), column, dtype=np.intc)[order] for column in (targets, others, edges)
    )
    return Table(starts, targets_, others_, edges_, np.full(len(rows), weights)[order])
