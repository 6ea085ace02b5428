import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stsg.tag.linear import converges, factorise, square_matrix


@pytest.mark.parametrize(("size", "entries_a_row"), [(1, 1), (40, 0), (300, 1), (600, 3), (90, 30)])
def test_factors_solve_as_a_dense_solver_does_and_tell_the_radius(size, entries_a_row):
    random = np.random.default_rng(size + entries_a_row)
    rows = np.repeat(np.arange(size), entries_a_row)
    columns = random.integers(size, size=len(rows))
    matrix = square_matrix(size, rows, columns, np.full(len(rows), 0.9 / max(entries_a_row, 1)))
    values, dense = random.random(size), np.eye(size)
    np.subtract.at(dense, (rows, columns), matrix.values)
    factors = factorise(matrix)
    assert factors.solve(values) == pytest.approx(np.linalg.solve(dense, values))
    assert factors.solve(values, True) == pytest.approx(np.linalg.solve(dense.T, values))
    # Rows that all sum to 0.9 make that the spectral radius.
    assert (factorise(matrix, 0.89) is None) == bool(entries_a_row)


@pytest.mark.parametrize("radius", [0.5, 0.9999999, 1.0000001, 1e3])
def test_convergence_is_told_on_either_side_of_one(radius):
    cycle = square_matrix(2, [0, 1], [1, 0], [4 * radius, radius / 4])
    assert converges(cycle, 1) == (radius < 1)


@pytest.mark.parametrize("entries", [0, 150, 250, 400, 2000])
def test_components_are_scipys(entries):
    rows, columns = np.random.default_rng(entries).integers(200, size=(2, entries))
    found = square_matrix(200, rows, columns, 1).components()
    graph = coo_array((np.ones(entries), (rows, columns)), (200, 200))
    _, expected = connected_components(graph, connection="strong")
    assert np.array_equal(found == found[:, None], expected == expected[:, None])


def test_a_long_cycle_is_one_component_and_its_tiniest_sums_are_accurate():
    nodes = np.arange(200_000)
    cycle = square_matrix(len(nodes), nodes, np.roll(nodes, 1), 0.999)
    assert len(set(cycle.components())) == 1
    sums = factorise(cycle).solve(nodes == 0)
    np.testing.assert_allclose(sums, 0.999**nodes, rtol=1e-10)
