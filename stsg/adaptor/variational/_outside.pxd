# The outside pass over a filled chart: the E-step of Cohen, Blei & Smith (2010).
#
# Inside-outside gives a step A -> B C over (i, k, j) the expected count
#
#     outside(A, i, j) * weight * inside(B, i, k) * inside(C, k, j) / total.
#
# No outside value is stored here, but a span's *mass*, outside * inside / total, which is its
# posterior. The root has all the mass. Each span hands its own down to the ways of making it, by
# their shares of its inside value, and each way adds what it gets to both children. So masses need
# no scaling, whatever domain the chart is in. Spans are taken in the reverse of the chart's order,
# so each has all its mass by its turn. Only a cycle of unary rules is gone round repeatedly.

from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from stsg.adaptor._chart cimport Chart

# One way of making a span: a step of the chart or, where that is NONE, a stick.
cdef struct Use:
    double mass  # the posterior of making the span this way
    int32_t symbol  # the parent
    int32_t start  # the span's first token
    int32_t end  # the one after its last
    int32_t step  # among the chart's, or NONE
    int32_t split  # where the left child ends
    int32_t stick  # or NONE


cdef class Outside:
    cdef Chart chart  # filled by the caller
    cdef vector[double] masses  # beside the chart's cells: what is still to be handed down
    cdef vector[int32_t] rows  # those with a value, as start * symbols + the symbol from the top
    cdef vector[uint8_t] occurs  # by symbol: whether any of its rows has a value

    cdef double* counts  # where this pass adds expected counts, or NULL
    cdef vector[Use]* uses  # or else where it lists uses
    cdef double least  # a share no greater than this is dropped

    # Adds the expected counts of the chart's weights, then of the sticks.
    cdef int count(self, double* counts) except -1 nogil
    # Gives the root this mass, and appends the uses that get more than `least`.
    cdef int list_uses(self, double mass, double least, vector[Use]* uses) except -1 nogil

    # Visits every span that has mass, parents first.
    cdef int _spread(self, double mass) except -1 nogil
    # Hands one span's mass down, and leaves it none.
    cdef int _expand(self, int symbol, int start, int end) except -1 nogil
