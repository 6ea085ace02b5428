# A chart with its outside pass, under rule weights of its own and shared sticks. It serves one
# thread. Lines are the `start` and `word` of a `Sentences`; blank ones are passed over.

from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from stsg.adaptor._chart cimport Chart
from stsg.adaptor.variational._outside cimport Outside, Use
from stsg.adaptor.variational._strings cimport Strings

# These two are laid out as the rows of the arrays that Python is given.
cdef struct Span:
    int64_t adaptor  # whose symbol is over it
    int64_t start  # among the tokens of all lines, or of all sticks
    int64_t end

cdef struct Shares:
    double cached  # the posterior that the span is a stick's string
    double anew  # and that the adaptor's base derives it


cdef class Parser:
    cdef Chart chart  # holds the rules' weights
    cdef Outside outside  # over that chart
    cdef Strings sticks  # holds theirs
    cdef vector[Use] uses  # of the string in the chart
    cdef vector[Span] spans  # noted, and not yet taken
    cdef vector[Shares] shares  # of each span

    # Fills the chart for what it has read, and notes its adapted spans, moved by `offset`.
    cdef int _note_spans(self, int64_t offset, double least) except -1 nogil
    cdef object _take_spans(self)
    # Fills the chart for what it has read and, if that has a derivation, adds its expected counts.
    cdef double _count(self, double last_total, double* counts) except? 1 nogil
