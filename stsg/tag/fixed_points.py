"""The least solutions of the polynomial equations that edges state."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stsg.tag.linear import CRITICAL_TOLERANCE, Matrix, converges, factorise, square_matrix
from stsg.tag.states import Edges, Integers

# Newton's method gains a bit a step at worst, and doubles its digits at best.
_MAX_NEWTON_STEPS = 120
_NEWTON_TOLERANCE = 1e-13

Floats = NDArray[np.float64]


class Best(NamedTuple):
    """Each state's most probable derivation: -inf and -1 if it has none, and 0 and -1 at a leaf."""

    log_value: Floats
    edge: Integers


class Totals(NamedTuple):
    """Each state's total probability, and 1 minus it. Each is accurate even where it is tiny."""

    value: Floats
    deficit: Floats


def best_derivations(size: int, leaves: Integers, edges: Edges) -> Best:
    best = Best(np.full(size, -np.inf), np.full(size, -1))
    best.log_value[leaves] = 0
    log_weight = np.log(edges.weight)
    while True:
        offered = log_weight + best.log_value[edges.first] + best.log_value[edges.second]
        better = np.flatnonzero(offered > best.log_value[edges.parent])
        if not better.size:
            return best
        np.maximum.at(best.log_value, edges.parent[better], offered[better])
        winners = better[offered[better] == best.log_value[edges.parent[better]]]
        best.edge[edges.parent[winners]] = winners


def total_probabilities(derivable: NDArray[np.bool_], leaves: Integers, edges: Edges) -> Totals:
    """Solve equations whose weights sum to 1 for each parent, a component at a time."""
    size = len(derivable)
    totals = Totals(np.zeros(size), np.ones(size))
    totals.value[leaves], totals.deficit[leaves] = 1, 0
    edges = edges.where(derivable[edges.parent])
    live = derivable[edges.first] & derivable[edges.second]
    component = dependencies(size, edges.where(live), 1.0, 1.0).components()

    unsolved = np.zeros(size, dtype=bool)
    unsolved[component[edges.parent]] = True
    while live.size:
        own, first, second = (component[s] for s in (edges.parent, edges.first, edges.second))
        waits = (unsolved[first] & (first != own)) | (unsolved[second] & (second != own))
        unsolved = np.zeros(size, dtype=bool)
        unsolved[own[live & waits]] = True
        ready = ~unsolved[own]
        cyclic = np.unique(own[ready & live & ((first == own) | (second == own))])
        acyclic = edges.where(ready & ~np.isin(own, cyclic))
        members, rows = np.unique(acyclic.parent, return_inverse=True)
        _store(totals, members, *_evaluate(acyclic, rows, totals))
        for cycle in cyclic:
            _solve_cycle(edges.where(own == cycle), totals)
        edges, live = edges.where(~ready), live[~ready]
    return totals


def expected_edge_uses(edges: Edges, values: Floats, state_uses: Floats) -> Floats:
    """The uses of each edge within derivations of states that are each used so many times."""
    share = edges.weight * values[edges.first] * values[edges.second]
    share = np.divide(share, values[edges.parent], out=np.zeros_like(share), where=share > 0)
    # A critical part has infinite counts. Damping makes them finite, and keeps their ratios.
    factors = factorise(dependencies(len(values), edges, share, share), 1 + 10 * CRITICAL_TOLERANCE)
    assert factors, "derivations that are known to end are not supercritical"
    uses: Floats = factors.solve(state_uses, transposed=True)[edges.parent] * share
    return uses


def dependencies(
    size: int, edges: Edges, on_first: Floats | float, on_second: Floats | float
) -> Matrix:
    """The matrix from parents to children, with these entries for each edge."""
    entries = [np.broadcast_to(part, edges.parent.shape) for part in (on_first, on_second)]
    children = np.concatenate([edges.first, edges.second])
    return square_matrix(size, np.tile(edges.parent, 2), children, np.concatenate(entries))


def _evaluate(edges: Edges, rows: Integers, totals: Totals) -> tuple[Floats, Floats]:
    value, deficit = totals
    derived = value[edges.first] * value[edges.second]
    lost = deficit[edges.first] + value[edges.first] * deficit[edges.second]
    return (
        np.bincount(rows, edges.weight * derived).astype(float),
        np.bincount(rows, edges.weight * lost).astype(float),
    )


def _store(totals: Totals, members: Integers, value: Floats, deficit: Floats) -> None:
    """Trust the smaller of each pair, which has the more digits."""
    value, deficit = value.clip(0, 1), deficit.clip(0, 1)
    totals.value[members] = np.where(value < deficit, value, 1 - deficit)
    totals.deficit[members] = np.where(value < deficit, 1 - value, deficit)


def _solve_cycle(edges: Edges, totals: Totals) -> None:
    """Solve one strongly connected component, given all that it depends on."""
    members, rows = np.unique(edges.parent, return_inverse=True)
    value, deficit = totals
    children = np.concatenate([edges.first, edges.second])
    internal = np.isin(children, members)
    siblings = np.concatenate([edges.second, edges.first])[internal]
    weights = np.tile(edges.weight, 2)[internal]
    places = np.tile(rows, 2)[internal], np.searchsorted(members, children[internal])

    def jacobian() -> Matrix:
        return square_matrix(len(members), *places, weights * value[siblings])

    # A branching process that loses no mass dies out unless it is supercritical. Deciding that
    # first matters at the critical point, where an error's square root passes to the next cycle.
    value[members], deficit[members] = 1, 0
    if not deficit[children].any() and converges(jacobian(), 1 + CRITICAL_TOLERANCE):
        return

    value[members], deficit[members] = 0, 1
    for _ in range(_MAX_NEWTON_STEPS):
        factors = factorise(jacobian())
        if not factors:  # critical to within rounding, so the solution is reached
            return
        old_value, old_deficit = value[members], deficit[members]
        new_value, new_deficit = _evaluate(edges, rows, totals)
        step = factors.solve(
            np.where(old_value < old_deficit, new_value - old_value, old_deficit - new_deficit)
        )
        _store(totals, members, old_value + step, old_deficit - step)
        if (abs(step) <= _NEWTON_TOLERANCE * np.minimum(value, deficit)[members]).all():
            return
