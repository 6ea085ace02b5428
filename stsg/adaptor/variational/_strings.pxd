# Adaptors' strings, numbered from 0 in the order added, each with a weight. A string's number is
# that of its entry in `yields`. Threads may share an object while none changes it.

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from stsg.adaptor._chart cimport Chart
from stsg.adaptor._yields cimport Yields


cdef class Strings:
    cdef Yields yields  # the trie in which charts find the strings, with their weights
    cdef vector[int32_t] tokens  # of all strings, one after another
    cdef vector[int64_t] first_token  # of each string, then the end of the last

    # The string's number. Its weight becomes 1.
    cdef int32_t add_one(self, int adaptor, const int32_t* tokens, int length) except -1 nogil
    # Has the chart read a stick's string, to be derived from its adaptor's base. It may use only
    # sticks with lower numbers, so no stick rewrites to itself, however indirectly.
    cdef int read_stick(self, Chart chart, int32_t stick) except -1 nogil
