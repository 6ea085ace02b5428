"""Gaussian elimination of bound * I - A, for a sparse non-negative A, as (I - L) D (I - U).

Think of A as a graph. Eliminating the node k gives the pivot d = bound - A[k, k], and joins each
arc i -> k to each arc k -> j as an arc i -> j of weight A[i, k] * A[k, j] / d. All else is sums of
like signs, so even the tiny entries of a solution are accurate. The pivots are all positive just
when the spectral radius is below the bound.

Nodes that add few arcs go first (Markowitz 1957). Once the rest are well connected, they go as a
dense matrix. SciPy's SuperLU has no such order, and takes longer to import than this does to run.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport nth_element, sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    NONE = -1
    PANEL = 32  # pivots of the dense matrix; a multiple of 4

cpdef enum Side:
    LOWER  # a node's column: the arcs into it
    UPPER  # its row

cdef double DENSE = 0.2  # of all pairs of nodes

cdef struct Arc:
    int other  # the node at the far end
    double weight

cdef struct Triangle:  # pivot p has the entries from starts[p] to starts[p + 1]
    vector[int] starts
    vector[int] others
    vector[double] weights


def eliminate(Py_ssize_t size, const int64_t[::1] rows not None,
              const int64_t[::1] columns not None, const double[::1] values not None, double bound):
    """The `Factors`, or None if a pivot is not positive. Repeated entries add up."""
    cdef Graph graph = Graph(size, bound)
    cdef Py_ssize_t entry
    cdef bint converges
    with nogil:
        for entry in range(values.shape[0]):
            graph.add(rows[entry], columns[entry], values[entry])
        converges = graph.eliminate_sparse() and graph.eliminate_dense()
    if not converges:
        return None
    graph.factors.finish()
    return graph.factors


@cython.final
cdef class Factors:
    """Row and column i of the matrix are row and column `place[i]` of the factors."""

    cdef readonly object place, scales  # the scales are 1 / D
    cdef int64_t[::1] _place  # NONE until the node is eliminated
    cdef double[::1] _scales
    cdef Triangle[2] sides
    cdef int pivots

    def __init__(self, Py_ssize_t size):
        self._place = self.place = np.full(size, NONE, np.int64)
        self._scales = self.scales = np.zeros(size)

    def solve(self, values, bint transposed=False):
        """The x for which (bound * I - A) x, or its transpose times x, is these values."""
        moved = np.empty(self.pivots)
        moved[self.place] = values
        cdef double[::1] x = moved
        cdef const Triangle* first = &self.sides[<int>(UPPER if transposed else LOWER)]
        cdef const Triangle* second = &self.sides[<int>(LOWER if transposed else UPPER)]
        cdef int pivot, entry
        with nogil:
            for pivot in range(self.pivots):
                for entry in range(first.starts[pivot], first.starts[pivot + 1]):
                    x[first.others[entry]] += first.weights[entry] * x[pivot]
            for pivot in range(self.pivots - 1, -1, -1):
                x[pivot] *= self._scales[pivot]
                for entry in range(second.starts[pivot], second.starts[pivot + 1]):
                    x[pivot] += second.weights[entry] * x[second.others[entry]]
        return moved[self.place]

    def entries(self, Side side, bint by_pivot):
        """The starts, targets and weights of L or U, grouped by pivot or else by the later node."""
        cdef const Triangle* triangle = &self.sides[<int>side]
        cdef int[::1] starts = np.zeros(self.pivots + 2, np.intc)
        cdef int[::1] targets = np.empty(triangle.others.size(), np.intc)
        cdef double[::1] weights = np.empty(triangle.others.size())
        cdef int pivot, entry, other, group
        with nogil:  # a counting sort, after which each group's end is the next one's start
            for pivot in range(self.pivots):
                for entry in range(triangle.starts[pivot], triangle.starts[pivot + 1]):
                    starts[2 + (pivot if by_pivot else triangle.others[entry])] += 1
            for group in range(self.pivots):
                starts[group + 2] += starts[group + 1]
            for pivot in range(self.pivots):
                for entry in range(triangle.starts[pivot], triangle.starts[pivot + 1]):
                    other = triangle.others[entry]
                    group = 1 + (pivot if by_pivot else other)
                    targets[starts[group]] = other if by_pivot else pivot
                    weights[starts[group]] = triangle.weights[entry]
                    starts[group] += 1
        return np.asarray(starts)[:self.pivots + 1], np.asarray(targets), np.asarray(weights)

    cdef int begin_pivot(self, int node, double pivot) except -1 nogil:
        cdef int side
        self._place[node], self._scales[self.pivots] = self.pivots, 1 / pivot
        self.pivots += 1
        for side in range(2):
            self.sides[side].starts.push_back(self.sides[side].others.size())
        return 0

    cdef inline int append(self, int side, int other, double weight) except -1 nogil:
        if weight > 0:
            self.sides[side].others.push_back(other)
            self.sides[side].weights.push_back(weight)
        return 0

    cdef int finish(self) except -1:
        cdef int side
        cdef size_t entry
        for side in range(2):
            self.sides[side].starts.push_back(self.sides[side].others.size())
            for entry in range(self.sides[side].others.size()):
                self.sides[side].others[entry] = self._place[self.sides[side].others[entry]]
        return 0


@cython.final
cdef class Graph:
    """The nodes left. Until it is tidied, a list may repeat an arc or name an eliminated node."""

    cdef Factors factors
    cdef vector[int] nodes
    cdef vector[vector[Arc]] arcs  # [2 * node + side]
    cdef vector[double] pivots  # the bound, less each node's loop
    cdef vector[int] found_at  # scratch: where a list has each node, or NONE

    def __init__(self, Py_ssize_t size, double bound):
        cdef int node
        self.factors = Factors(size)
        self.arcs.resize(2 * size)
        self.pivots.assign(size, bound)
        self.found_at.assign(size, <int>NONE)
        for node in range(size):
            self.nodes.push_back(node)

    cdef inline int add(self, int source, int target, double weight) except -1 nogil:
        if source == target:
            self.pivots[source] -= weight
        else:
            self.arcs[2 * source + <int>UPPER].push_back(Arc(target, weight))
            self.arcs[2 * target + <int>LOWER].push_back(Arc(source, weight))
        return 0

    cdef inline size_t cost(self, int node) noexcept nogil:
        return self.arcs[2 * node].size() * self.arcs[2 * node + 1].size()

    cdef int tidy(self, int node) except -1 nogil:
        cdef vector[Arc]* arcs
        cdef Arc arc
        cdef int side, kept
        for side in range(2):
            arcs, kept = &self.arcs[2 * node + side], 0
            for arc in arcs[0]:
                if self.found_at[arc.other] != NONE:
                    arcs[0][self.found_at[arc.other]].weight += arc.weight
                elif self.factors._place[arc.other] == NONE:
                    self.found_at[arc.other], arcs[0][kept] = kept, arc
                    kept += 1
            arcs.resize(kept)
            for arc in arcs[0]:
                self.found_at[arc.other] = NONE
        return 0

    cdef bint eliminate_sparse(self) except -1 nogil:
        """In rounds, each of the cheapest quarter. A node that gains arcs meanwhile waits."""
        cdef vector[size_t] costs
        cdef size_t entries, added, limit, kept
        cdef int node
        while True:
            costs.clear()
            entries = added = kept = 0
            for node in self.nodes:
                self.tidy(node)
                costs.push_back(self.cost(node))
                entries += self.arcs[2 * node].size()
            if entries >= DENSE * costs.size() * costs.size():
                return True
            nth_element(costs.begin(), costs.begin() + costs.size() // 4, costs.end())
            limit = costs[costs.size() // 4]
            for node in self.nodes:
                if self.cost(node) > limit or added > entries:  # the second bounds the memory
                    self.nodes[kept] = node
                    kept += 1
                elif self.pivots[node] > 0:
                    added += self.cost(node)
                    self.eliminate_node(node)
                else:
                    return False
            self.nodes.resize(kept)

    cdef int eliminate_node(self, int node) except -1 nogil:
        cdef vector[Arc] column, row
        cdef Arc into, out
        cdef double pivot = self.pivots[node]
        self.tidy(node)
        column.swap(self.arcs[2 * node + <int>LOWER])
        row.swap(self.arcs[2 * node + <int>UPPER])
        self.factors.begin_pivot(node, pivot)
        for out in row:
            self.factors.append(UPPER, out.other, out.weight / pivot)
        for into in column:
            self.factors.append(LOWER, into.other, into.weight / pivot)
            for out in row:
                self.add(into.other, out.other, into.weight / pivot * out.weight)
        return 0

    cdef bint eliminate_dense(self) except -1 nogil:
        """A panel of pivots at a time, whose rows then stay in the cache for all later ones."""
        cdef int size = self.nodes.size(), first = 0, end, k, i, j
        cdef vector[double] matrix
        cdef double* pivot_row
        cdef double* row
        cdef double pivot, factor
        cdef Arc arc
        cdef vector[pair[size_t, int]] ranked
        matrix.resize(<size_t>size * size)
        for i in self.nodes:
            ranked.push_back(pair[size_t, int](self.cost(i), i))
        sort(ranked.begin(), ranked.end())
        for i in range(size):
            self.nodes[i] = ranked[i].second
            self.found_at[self.nodes[i]] = i
        for i in range(size):
            for arc in self.arcs[2 * self.nodes[i] + <int>UPPER]:
                matrix[<size_t>i * size + self.found_at[arc.other]] = arc.weight
        self.arcs.clear()
        while first < size:
            end = min(first + PANEL, size)
            for k in range(first, end):
                pivot_row = &matrix[<size_t>k * size]
                pivot = self.pivots[self.nodes[k]] - pivot_row[k]
                if not pivot > 0:
                    return False
                self.factors.begin_pivot(self.nodes[k], pivot)
                for i in range(k + 1, size):
                    row = &matrix[<size_t>i * size]
                    row[k] = factor = row[k] / pivot
                    self.factors.append(LOWER, self.nodes[i], factor)
                    self.factors.append(UPPER, self.nodes[i], pivot_row[i] / pivot)
                    for j in range(k + 1, size if i < end else end):
                        row[j] += factor * pivot_row[j]
            for i in range(end, size):
                add_panel(&matrix[<size_t>i * size], matrix.data(), size, first)
            first = end
        return True


cdef void add_panel(double* row, const double* matrix, size_t size, size_t first) noexcept nogil:
    """Past a whole panel's columns, add its rows to a later row, which holds their multiples.

    BLAS would be quicker, but its threads cost far more than they gain on a busy machine.
    """
    cdef size_t k, j
    cdef const double* x
    cdef double a, b, c, d
    for k in range(first, first + PANEL, 4):
        x, a, b, c, d = matrix + k * size, row[k], row[k + 1], row[k + 2], row[k + 3]
        for j in range(first + PANEL, size):
            row[j] += a * x[j] + b * x[size + j] + (c * x[2 * size + j] + d * x[3 * size + j])
