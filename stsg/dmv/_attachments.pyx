"""Heads from a forest: the projective tree with the most correct attachments to expect.

This is the minimum Bayes risk decoding of Cohen, Blei & Smith (2010) for dependencies. The expected
number of correct attachments is a sum of the arcs' posteriors, so `weigh_arcs` finds those from the
forest, and `best_tree` takes the tree with the greatest sum. A forest of one derivation gives each
of its arcs the posterior 1, and so gives Viterbi's tree.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from stsg.adaptor._yields cimport NONE
from stsg.adaptor.variational._forest cimport Children, Forest
from stsg.adaptor.variational._outside cimport Use

import numpy as np

# Eisner's spans: the head is at one end, and either has all its dependents on that side within
# the span, or has just taken the word at the other end.
cdef enum Shape:
    WHOLE
    ARC

cdef struct Span:
    Shape shape
    int32_t head  # a word's place in its line, from 0
    int32_t other  # the word at the other end, on either side

cdef struct Best:
    double score  # the greatest sum of the arcs within a span
    int32_t split  # an ARC's last word of the left part; a WHOLE's outermost dependent


def best_heads(Forest forest not None, const uint8_t[::1] head_is_right not None,
               const int64_t[::1] start not None, const int32_t[::1] word not None):
    """For each word, its head in its line, from 1; 0 is the root.

    `head_is_right` says, by rule, which of two children holds the head. Every line must have a
    derivation, and every rule at most two children.
    """
    cdef int32_t[::1] heads = np.zeros(start[len(start) - 1] - start[0], np.int32)
    cdef vector[double] arcs, places  # with `table`, kept from line to line
    cdef vector[Best] table
    cdef Py_ssize_t line
    cdef int length
    with nogil:
        for line in range(start.shape[0] - 1):
            length = start[line + 1] - start[line]
            if length == 0:
                continue
            if forest.build(&word[start[line]], length) == -INFINITY:
                raise ValueError("a sentence has no derivation")
            weigh_arcs(forest, &head_is_right[0], length, places, arcs)
            best_tree(arcs.data(), length, table, &heads[start[line] - start[0]])
    return np.asarray(heads)


cdef int weigh_arcs(
    Forest forest, const uint8_t* head_is_right, int length, vector[double]& places,
    vector[double]& arcs
) except -1 nogil:
    """arcs[head * length + dependent] is a posterior, with the root as head `length`.

    A node names its head's tag but not its place. Given the node, that place is independent of
    the rest of the tree, so each node has one distribution of places. That is
    places[node * length + word], and it is the mixture of the head children's over the node's uses.
    """
    cdef int node, number, head, dependent
    cdef const Use* use
    cdef Children children
    cdef double* own
    cdef const double* of_head
    cdef const double* of_dependent
    places.assign(forest.nodes.size() * length, 0.0)
    arcs.assign((length + 1) * length, 0.0)
    for node in range(<int>forest.nodes.size() - 1):
        own = &places[node * length]
        for number in range(forest.nodes[node].first, forest.nodes[node + 1].first):
            use, children = &forest.uses[number], forest.children[number]
            if children.left == NONE:  # a tag, which heads itself
                own[use.start] += use.mass / forest.nodes[node].mass
                continue
            of_head = &places[children.left * length]
            of_dependent = NULL
            if children.right != NONE:
                of_dependent = &places[children.right * length]
                if head_is_right[forest.chart.steps[use.step].weight]:
                    of_head, of_dependent = of_dependent, of_head
            for head in range(use.start, use.end):
                own[head] += of_head[head] * use.mass / forest.nodes[node].mass
                if of_head[head] > 0 and of_dependent != NULL:
                    for dependent in range(use.start, use.end):
                        arcs[head * length + dependent] += (
                            use.mass * of_head[head] * of_dependent[dependent]
                        )
    for dependent in range(length):
        arcs[length * length + dependent] = places[forest.root * length + dependent]
    return 0


cdef inline void offer(Best* best, double score, int split) noexcept nogil:
    if score > best.score:
        best[0] = Best(score, split)


cdef int best_tree(const double* arcs, int n, vector[Best]& table, int32_t* heads) except -1 nogil:
    """The projective tree with one root whose arcs have the greatest sum (Eisner 1996).

    arc(h, d) joins two whole spans that face each other, and adds the arc from h to d.
    whole(h, end) is arc(h, d) and whole(d, end), for the outermost dependent d. The root joins a
    word's two whole spans, so there is only one. `heads` must be 0 on entry.
    """
    cdef int width, left, right, split
    cdef double inner
    cdef Best root = Best(-INFINITY, 0)
    cdef vector[Span] agenda
    cdef Span span
    table.assign(2 * n * n, Best(-INFINITY, 0))
    cdef Best* whole = table.data()  # [head * n + other]
    cdef Best* arc = whole + n * n
    for left in range(n):
        whole[left * n + left].score = 0
    for width in range(1, n):
        for left in range(n - width):
            right = left + width
            for split in range(left, right):
                inner = whole[left * n + split].score + whole[right * n + split + 1].score
                offer(&arc[left * n + right], inner + arcs[left * n + right], split)
                offer(&arc[right * n + left], inner + arcs[right * n + left], split)
            for split in range(left, right):
                inner = arc[right * n + split].score + whole[split * n + left].score
                offer(&whole[right * n + left], inner, split)
                inner = arc[left * n + split + 1].score + whole[(split + 1) * n + right].score
                offer(&whole[left * n + right], inner, split + 1)
    for split in range(n):
        inner = whole[split * n].score + whole[split * n + n - 1].score
        offer(&root, inner + arcs[n * n + split], split)
    agenda.push_back(Span(WHOLE, root.split, 0))
    agenda.push_back(Span(WHOLE, root.split, n - 1))
    while not agenda.empty():
        span = agenda.back()
        agenda.pop_back()
        if span.shape == ARC:
            heads[span.other] = span.head + 1
            split = arc[span.head * n + span.other].split
            agenda.push_back(Span(WHOLE, min(span.head, span.other), split))
            agenda.push_back(Span(WHOLE, max(span.head, span.other), split + 1))
        elif span.head != span.other:
            split = whole[span.head * n + span.other].split
            agenda.push_back(Span(ARC, span.head, split))
            agenda.push_back(Span(WHOLE, split, span.other))
    return 0
