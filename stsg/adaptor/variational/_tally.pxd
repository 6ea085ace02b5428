# Sums over the places where an adaptor may derive a string, which threads can share.
#
# A *candidate* is an adaptor's string. It is known by a 64-bit hash and spelled by its first place,
# so it takes the same memory however long it is. Among two million, the chance that any two are
# confused is 1e-7. Parsers sort places into PARTS by that hash, and each part has its own `Tally`.
# So a candidate's places are added by one thread, in the order of the corpus.
#
# Positions count through the lines' tokens, and then the sticks'. A place's *owner* is the stick
# in whose string it lies or, in a line, the number of sticks.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

cpdef enum:
    PARTS = 8

cdef struct Place:
    uint64_t key
    int64_t start
    int32_t length
    int32_t adaptor
    int32_t owner
    double cached  # the posterior that it is a stick's string
    double anew  # and that the adaptor's base derives it

cdef struct StickUse:
    int32_t owner
    int32_t stick
    double mass


cdef class Places:
    cdef vector[vector[Place]] parts
    cdef vector[StickUse] stick_uses  # by rising owner

    # Sets the place's key from its tokens.
    cdef int add(self, Place place, const int32_t* tokens) except -1 nogil
