# A line's likely derivations, packed, with the sticks opened up: the use of a stick becomes the
# adaptor's step to its base, and the derivations of the stick's string follow in its place.
# So the parser's grammar must be compiled with `opens_tables`. An object serves one thread.
#
# Minimum Bayes risk is Goodman's (1996) labelled recall algorithm, which Cohen, Blei & Smith (2010)
# extend to the insides of sticks. With P the posterior of a node,
#
#     score(node) = gain * (P - 1/2) + the most, over its uses, of score(left) + score(right).
#
# The 1/2 makes a wrong node count against a tree; without it, more nodes would be worth more.
# For Viterbi the forest holds only the most probable derivation, and the same steps follow it.

from libc.stdint cimport int32_t
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from stsg.adaptor._chart cimport Chart
from stsg.adaptor.variational._outside cimport Use
from stsg.adaptor.variational._parser cimport Parser

# A symbol over a span. Nodes come after their children, except round a cycle of unary rules.
cdef struct Node:
    double mass  # its posterior: the sum over its uses
    double score  # of its best derivation, or -inf
    int32_t first  # of its uses, which end where the next node's start
    int32_t best  # the use at the top of that derivation, or NONE if it has none

cdef struct Children:  # nodes, or NONE
    int32_t left
    int32_t right

cdef struct Constituent:
    int32_t rule  # of the grammar, before it was made binary
    int32_t start  # in the line
    int32_t end
    int32_t stick  # whose string it is, or NONE


cdef class Forest:
    cdef Parser parser  # with the weights and the sticks
    cdef Chart chart  # the parser's
    cdef bint viterbi  # or else minimum Bayes risk
    cdef vector[int32_t] step_to_base  # by adaptor: the step that stands for the use of a stick
    cdef vector[double] gains  # by symbol: what a correct node is worth

    cdef vector[Use] uses  # distinct, and grouped by node
    cdef vector[Children] children  # of each use
    cdef vector[Node] nodes  # and one more, which stands for all that were too unlikely to keep
    cdef int32_t root  # the start symbol over the whole line

    cdef vector[Use] found  # uses as they are met, with repeats
    cdef vector[pair[pair[int32_t, int32_t], double]] unopened  # a heap of ((stick, start), mass)
    cdef vector[Use] agenda  # the stack of `_list_best`
    cdef vector[int32_t] path  # that of `_write_best`

    # The line's log total weight. Unless that is -inf, the root then has a best derivation.
    cdef double build(self, const int32_t* tokens, int length) except? 1 nogil

    # Fills `found` from the line's chart, then from those of the sticks that it uses.
    cdef int _collect(self, bint viterbi) except -1 nogil
    cdef int _take(self, bint viterbi, double mass, int offset) except -1 nogil
    # Adds the uses of the chart's most probable derivation to `found`.
    cdef int _list_best(self) except -1 nogil
    # Makes the nodes of `found`, and decides each one's best use.
    cdef int _pack(self, int length) except -1 nogil
    cdef int32_t _find(self, int symbol, int start, int end) noexcept nogil
    # Scores a node from its children. Whether it has a derivation.
    cdef bint _decide(self, int32_t node) noexcept nogil
    cdef double _score(self, int32_t child) noexcept nogil
    # Appends the root's best derivation, in preorder.
    cdef int _write_best(self, vector[Constituent]& written) except -1 nogil
