# The outcomes of Expand at one node. One object serves one thread.
#
# The *merged* rule is the one above the node if the node has no span. Giving it one *splits* that
# into a *parent* rule, in which the node is a variable, and a *child* rule, which the node roots.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.vector cimport vector

from stsg._keys cimport Key
from stsg.pitman_yor._restaurants cimport Restaurants
from stsg.synchronous._base cimport Fragment, Scorer, TreeWord
from stsg.synchronous._pairs cimport Span
from stsg.synchronous._weights cimport Weight

cdef struct Split:
    Key parent
    Key child
    Weight parent_base
    Weight child_base
    Span span  # the node's
    int32_t first_word  # the child has the merged rule's string words from here
    int32_t end_word  # up to here

cdef struct Symbol:  # of the merged rule's string, or its end
    uint32_t symbol
    int32_t position  # in the sentence
    int32_t words  # before it

cdef struct Boundary:  # before a symbol
    Key prefix  # the hash up to here, with each variable numbered as in the split rule that has it
    int32_t free_from  # the first boundary that none of the parent's variables parts from this one

cdef struct Prefix:  # the probability of the string's first words, given each fragment
    Weight parent
    Weight child


cdef class MergedRule:
    cdef Scorer scorer
    cdef int root
    cdef int64_t version  # the scorer's, when this was read

    cdef Key key
    cdef Fragment fragment
    cdef vector[Fragment] before  # by node
    cdef vector[TreeWord] tree_words
    cdef int length  # of the string
    cdef vector[Symbol] symbols
    cdef int words
    cdef vector[int32_t] string_words

    cdef bint is_weighed  # whether the rest has been computed
    cdef Weight base
    # [string word, k]: the sum of `linked` over the first k tree words, for k from 0 to all.
    cdef vector[double] linked

    cdef void read(self, int root, int joined) noexcept nogil  # as if `joined` had no span
    cdef int weigh(self) except -1 nogil


cdef class Outcomes:
    # Left by `find`.
    cdef Key merged
    cdef Weight merged_base
    cdef vector[Split] splits
    cdef int count  # of splits
    cdef int current  # the split that the derivation has now, or -1

    cdef Scorer scorer
    cdef Restaurants restaurants  # only to prefetch from
    # A rule is the merged one for every node inside it, so it is kept while its variables have
    # their turns with the other object.
    cdef MergedRule present, joined
    # The merged fragment up to the child's, and up to the child's end.
    cdef const Fragment* left
    cdef const Fragment* right
    # To have the child's variables, a span must begin by this boundary and not end before that.
    cdef int last_begin, first_end
    cdef vector[Boundary] boundaries
    cdef vector[Prefix] prefixes  # by number of words

    # `above` is the node's nearest ancestor with a span. Returns the number of splits.
    cdef int find(self, int above, int node) except -1 nogil
    cdef int _split(self, MergedRule rule, int node) except -1 nogil
    cdef void _find_boundaries(self, MergedRule rule) noexcept nogil
    cdef int _list_splits(self, MergedRule rule, Span now) except -1 nogil
    cdef void _weigh_words(self, MergedRule rule) noexcept nogil
    cdef void _weigh_splits(self, MergedRule rule) noexcept nogil
