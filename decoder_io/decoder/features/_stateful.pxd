# A feature of the output string that looks across the joins between rules.
#
# The search builds strings from the inside out. Of each string it keeps only a State: all that the
# feature needs to know when more words come before or after. Strings with equal states recombine.
# A string's value is the sum of `word` over its words and of `join` over its joins, and must not
# depend on the order of the joins.

from libc.stdint cimport uint64_t

ctypedef uint64_t State

cdef enum:
    EMPTY = 0  # the state of no words; `join` is never given it


cdef class StatefulFeature:
    cdef readonly str name

    cdef float word(self, int code, State* state) noexcept nogil
    cdef float join(self, State* text, State more) noexcept nogil


cdef inline float append(StatefulFeature feature, State* text, State more) noexcept nogil:
    """`join`, where either string may be empty."""
    if text[0] == EMPTY or more == EMPTY:
        text[0] |= more
        return 0
    return feature.join(text, more)
