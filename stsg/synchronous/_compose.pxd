# Composed rules (Galley et al. 2006): those made by joining adjacent rules of a derivation.
#
# A rule is known by its `Place`. Walking its fragment in preorder, bit k of `choices` says whether
# the k-th node with a span is joined in (1) or stays a variable (0). So 0 is the minimal rule.

from libc.stdint cimport int32_t, int64_t, uint16_t
from libcpp.vector cimport vector

from stsg.synchronous._pairs cimport Pair, Pairs, Span

cdef enum:  # the tokens of a fragment, as in rules.py
    KIND_BITS = 2
    OPEN = 0
    CLOSE = 1
    WORD = 2
    VARIABLE = 3

cdef packed struct Place:
    int64_t choices
    int32_t pair
    uint16_t root  # the node, within its pair
    uint16_t derivation  # which of the derivations that were counted together


cdef class RuleSpeller:
    cdef Pairs pairs
    cdef list derivations  # kept alive for `spans`
    cdef vector[Span*] spans  # of the whole corpus, by derivation
    cdef bint flat, unary  # as in RuleShape

    # The pair and derivation in hand.
    cdef Pair pair
    cdef const Span* span

    cdef vector[int32_t] spelling  # of the rule in hand, packed
    # These two are -1 between rules.
    cdef vector[int32_t] word_leaf  # by node: its word's number among the leaves
    cdef vector[int32_t] word_symbol  # by position: its word's place in the rule's string

    cdef vector[int32_t] open_until  # for each open bracket, the node before which it closes
    cdef vector[int32_t] variable_node
    cdef vector[int32_t] variable_at  # by position: 1 + the variable that begins there, else 0
    cdef vector[int32_t] preterminal  # by tree word

    cdef void _look_ahead(self, Place place) noexcept nogil
    # Each of these writes at `out`, and returns how many items.
    cdef int _spell_fragment(self, int root, int64_t choices, int32_t* out) noexcept nogil
    cdef int _spell_string(self, int root, int32_t* out) noexcept nogil
    cdef int _spell_links(self, int root, int32_t* out) noexcept nogil


cdef inline int32_t token(int32_t symbol, int kind) noexcept nogil:
    return symbol << KIND_BITS | kind


cdef inline bint must_join(const Span* span, int root, int node, bint unary) noexcept nogil:
    """Whether `node`, left as a variable, would be all of a string side that may not be so.

    Such a node takes no bit of `choices`.
    """
    return not unary and span[node].begin == span[root].begin and span[node].end == span[root].end
