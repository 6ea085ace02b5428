from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from stsg.adaptor._chart cimport Chart, Row, Trace

cdef struct Operation:  # a step, with its symbols as offsets among the cells
    const double* weight
    const double* norm
    int32_t parent
    int32_t left
    int32_t right  # negative in a unary step
    int32_t left_width  # the most tokens that the left child derives
    int32_t to_end  # whether the parent is needed only for spans that end the string
    int32_t from_start  # whether only for those that start it
    int32_t is_first  # whether nothing has yet been put in the parent's rows
    int32_t together  # how many operations, from this one on, feed each other; at least 1

cdef struct Program:  # what one root needs
    vector[Operation] operations
    vector[int32_t] cleared  # the symbols whose rows no operation is first to fill, as offsets


cdef class DenseFill:
    cdef Chart chart
    cdef bint suits_grammar
    cdef vector[Program] programs  # by root
    cdef double one  # the weight and norm of a helper's step
    cdef double* first_cell  # at the start of a cache line
    # These change places with the chart's own, so they are the dense ones unless `is_lent`.
    cdef bint is_lent
    cdef vector[Row] rows
    cdef vector[double] cells
    cdef vector[Trace] traces

    cdef double fill(self, double scale) except? 1 nogil  # as `Chart.fill`
    cdef void lend(self, bint lent) noexcept nogil  # call with False before filling the chart
