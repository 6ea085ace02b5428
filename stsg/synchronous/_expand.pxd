# The outcomes of Expand at one node. One object serves one thread.
#
# The *merged* rule is the one above the node if the node has no span. Giving it one *splits* that
# into a *parent* rule, in which the node is a variable, and a *child* rule, which the node roots.

from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from stsg._keys cimport Key
from stsg.pitman_yor._restaurants cimport Restaurants
from stsg.synchronous._base cimport Fragment, Scorer
from stsg.synchronous._pairs cimport Span
from stsg.synchronous._weights cimport Weight

cdef struct Split:
    Key parent
    Key child
    Weight parent_base
    Weight child_base
    Span span  # the node's

cdef struct Boundary:  # before one symbol of the merged rule's string, or after the last
    Key prefix  # the hash up to here, with each variable numbered as in the split rule that has it
    int32_t position  # in the sentence
    int32_t words  # before here
    int32_t free_from  # the first boundary that none of the parent's variables parts from this one

cdef struct Prefix:  # the probability of the string's first words, given each fragment
    Weight parent
    Weight child


cdef class Outcomes:
    # Left by `find`.
    cdef Key merged
    cdef Weight merged_base
    cdef vector[Split] splits
    cdef int count  # of splits
    cdef int current  # the split that the derivation has now, or -1

    cdef Scorer scorer
    cdef Restaurants restaurants  # only to prefetch from
    cdef vector[Fragment] before  # by node, in the merged fragment
    cdef Fragment parent, child
    cdef Weight parent_base, child_base
    cdef int words_before, variables_before  # of the merged fragment, before the child's
    cdef int symbols  # of the merged string
    # A span must begin by this boundary and end by none earlier than that, to have the child's
    # variables.
    cdef int last_begin, first_end
    cdef vector[Boundary] boundaries
    cdef vector[Prefix] prefixes  # by number of words
    cdef vector[double] translations  # of one word: the sum of t(word | e) over the first k words e

    # `above` is the node's nearest ancestor with a span. Returns the number of splits.
    cdef int find(self, int above, int node) except -1 nogil
    cdef void _split_fragment(self, int above, int node) noexcept nogil
    cdef void _read_string(self, int above) noexcept nogil
    cdef void _weigh_words(self) noexcept nogil
    cdef int _add_splits(self, Span now) except -1 nogil
