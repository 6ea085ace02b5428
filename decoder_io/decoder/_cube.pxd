# Search: cube pruning (Chiang 2007), a cell at a time, and the graph of hypotheses that it leaves.
#
# A parser adds a cell's edges, then fills it. A *choice* is a run of integers: an option, then a
# hypothesis for each of its variables. An edge allows every choice within its ranges, which are
# sorted best first, so without the stateful features its best choice would be its corner. The
# corners are queued with their true scores. Each choice that is popped queues its neighbours, until
# the pop limit.

cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from decoder_io.decoder._options cimport Options
from decoder_io.decoder._types cimport Range
from decoder_io.decoder.features._stateful cimport State

cdef enum Grouping:  # which hypotheses of a cell recombine
    BY_STATES
    BY_LABEL_AND_STATES
    ALL_TOGETHER

# What the choices of an edge have in common.
cdef struct Edge:
    int arity
    float glue  # feature values, beyond those of its options
    float copied
    char loose
    char mislabelled
    int copied_word  # or NONE
    int label  # or NONE for the option's
    Range span  # of source words

# An edge of the cell that is being filled.
cdef struct OpenEdge:
    Edge edge
    float score  # of its feature values
    int corner  # in `open_choices`
    int ends  # there too, a choice just past every range
    int kept  # its place in `edges` once an arc uses it, or NONE

# A choice in the queue.
cdef struct Candidate:
    float score
    int edge  # in `open_edges`
    int choice  # in `open_choices`
    int dimension  # the last one advanced

# What a stateful feature makes of a choice.
cdef struct Joined:
    State state
    float change  # of its value, by joining the parts

# One way to build a hypothesis.
cdef struct Arc:
    float score
    int edge
    int choice
    int next  # of the same hypothesis, or NONE

cdef struct Hypothesis:
    float score  # of its best arc
    int label
    int first_arc
    int joined  # in `joined`, its states


@cython.final
cdef class Cube:
    cdef Options options
    cdef int features  # the number of stateful ones
    cdef Range span  # the parser sets this for each cell

    cdef vector[Hypothesis] hypotheses  # each cell's are adjacent, by label and then best first
    cdef vector[Arc] arcs
    cdef vector[Joined] joined  # by arc and stateful feature
    cdef vector[Edge] edges
    cdef vector[int] choices

    cdef vector[OpenEdge] open_edges
    cdef vector[Candidate] candidates
    cdef vector[Joined] open_joined  # by candidate and stateful feature
    cdef vector[int] open_choices
    cdef int choices_used
    cdef vector[int64_t] heap  # of score_key(score, candidate)
    cdef vector[int] recombination  # a hash table of the cell's hypotheses

    cdef void clear(self) noexcept nogil
    cdef int add_edge(
        self, Range options, const Range* tails, int arity, float glue
    ) except -1 nogil
    cdef int add_loose_edge(
        self, Range options, const Range* tails, int arity, bint mislabelled
    ) except -1 nogil
    cdef int add_copy(self, int option, int word, int label, float cost) except -1 nogil
    cdef int fill(self, int pop_limit, Grouping grouping, Range* cell) except -1 nogil

    cdef int open_edge(self, Edge edge, Range options, const Range* tails) except -1 nogil
    cdef void expect(self, int option) noexcept nogil
    cdef int new_choice(self, int arity) except -1 nogil
    cdef int offer(self, int edge, int choice, int dimension) except -1 nogil
    cdef int accept(self, int candidate, Grouping grouping) except -1 nogil
    cdef int* find(self, int label, const Joined* joined) noexcept nogil
    cdef int make_room(self, int first) except -1 nogil
