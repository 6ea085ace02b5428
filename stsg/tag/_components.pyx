"""Strongly connected components (Tarjan 1972), without recursion."""

from libc.stdint cimport int64_t
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    NONE = -1


def strong_components(Py_ssize_t size, const int64_t[::1] sources not None,
                      const int64_t[::1] targets not None):
    """For each node of the graph with these arcs, a node that stands for its component."""
    cdef int64_t[::1] component = np.full(size, NONE, np.int64)
    cdef vector[int64_t] untried, next_arc  # a list of arcs for each node
    cdef vector[int64_t] path, unplaced
    cdef vector[int64_t] lowest  # the earliest place in `unplaced` that a node is known to reach
    cdef int64_t arc, root, node, other
    with nogil:
        untried.assign(size, <int64_t>NONE)
        lowest.assign(size, <int64_t>NONE)
        for arc in range(sources.shape[0]):
            next_arc.push_back(untried[sources[arc]])
            untried[sources[arc]] = arc
        for root in range(size):
            if lowest[root] == NONE:
                path.push_back(root)
            while not path.empty():
                node = path.back()
                if lowest[node] == NONE:
                    lowest[node] = unplaced.size()
                    unplaced.push_back(node)
                if untried[node] == NONE:
                    path.pop_back()
                    while component[node] == NONE and unplaced[lowest[node]] == node:
                        component[unplaced.back()] = node
                        unplaced.pop_back()
                    continue
                other = targets[untried[node]]
                if lowest[other] == NONE:  # this arc is met again on the way back
                    path.push_back(other)
                    continue
                if component[other] == NONE:
                    lowest[node] = min(lowest[node], lowest[other])
                untried[node] = next_arc[untried[node]]
    return np.asarray(component)
