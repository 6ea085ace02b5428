# Rules made by joining rules of a derivation. A joined rule is its root and its `choices`: walking
# the fragment in preorder, bit k says whether the k-th node with a span is joined in (1) or stays a
# variable (0). So 0 is the minimal rule.

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from stsg.synchronous._pairs cimport Pair, Pairs, Span

cdef enum:  # as in rules.py
    KIND_BITS = 2
    OPEN = 0
    CLOSE = 1
    WORD = 2
    VARIABLE = 3


cdef class RuleSpeller:
    cdef Pairs pairs
    cdef list derivations
    cdef vector[Span*] spans
    cdef bint flat, unary

    cdef Pair pair
    cdef const Span* span

    # The rule last spelled, in a RuleTable's tokens.
    cdef vector[int32_t] fragment, string
    cdef int fragment_length, string_length
    cdef vector[int32_t] leaf_node  # of each word and variable of the fragment
    cdef vector[int32_t] string_position  # of each symbol of the string
    cdef vector[int32_t] variable_node
    cdef int leaves

    cdef vector[int32_t] open_until
    cdef vector[int32_t] variable_at  # all 0 between calls

    cdef void load(self, int64_t pair, int derivation) noexcept nogil
    cdef void look_ahead(self, int64_t index, int derivation) noexcept nogil
    cdef bint must_join(self, int root, int node) noexcept nogil
    cdef void spell(self, int root, int64_t choices) noexcept nogil
