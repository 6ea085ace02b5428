# A chart with its outside pass, under rule weights of its own and shared sticks. It serves one
# thread. Lines are the `start` and `word` of a `Sentences`; blank ones are passed over.

from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from stsg.adaptor._chart cimport Chart
from stsg.adaptor.variational._outside cimport Outside, Use
from stsg.adaptor.variational._strings cimport Strings
from stsg.adaptor.variational._tally cimport Places


cdef class Parser:
    cdef Chart chart  # holds the rules' weights
    cdef Outside outside  # over that chart
    cdef Strings sticks  # holds theirs
    cdef vector[Use] uses  # of the string in the chart

    # Fills the chart for what it has read, and notes its adapted spans, moved by `offset`.
    cdef int _note_places(
        self, Places places, int owner, int64_t offset, double least
    ) except -1 nogil
    # Fills the chart for what it has read and, if that has a derivation, adds its expected counts.
    cdef double _count(self, double last_total, double* counts) except? 1 nogil
