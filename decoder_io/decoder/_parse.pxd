# Matching: a parser finds the rules that fit one input, and has the cube fill each cell in turn.
#
# Afterwards the cube's last hypothesis is the goal. There always is one: glue joins what no rule
# does, and a word that no rule translates is copied.

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from decoder_io.decoder._cube cimport Cube
from decoder_io.decoder._rules cimport Rules
from decoder_io.decoder._types cimport Range

cdef enum:
    MOST_POPS = 5_000_000  # for one input, to keep its graph within a gigabyte


cdef class Parser:
    cdef Cube cube
    cdef Rules rules
    cdef int pop_limit
    cdef const int64_t[::1] start
    # For each input position: its word in the grammar (or NONE) and in the output, and its code
    # for each stateful feature.
    cdef const int32_t[::1] word, copied_word
    cdef const int32_t[:, ::1] codes
    cdef vector[Range] tails  # of the edge being matched

    cdef int add_goal_edges(self, int64_t first, int length) except -1 nogil


cdef inline int pops_for(int pop_limit, int cells) noexcept nogil:
    return min(pop_limit, <int>MOST_POPS // cells)
