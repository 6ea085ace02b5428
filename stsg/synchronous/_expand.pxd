# The outcomes of Expand at one node. One object serves one thread.
#
# The *merged* rule is the one above the node if the node has no span. Giving it one *splits* that
# into a *parent* rule, in which the node is a variable, and a *child* rule, which the node roots.

cimport cython
from libc.stdint cimport int32_t, uint32_t
from libcpp.vector cimport vector

from stsg._keys cimport Key
from stsg.pitman_yor._restaurants cimport Restaurants
from stsg.synchronous._base cimport Fragment
from stsg.synchronous._pairs cimport Span
from stsg.synchronous._scorer cimport Rule, Scorer, Symbol
from stsg.synchronous._weights cimport Weight

cdef struct Split:
    Key parent
    Key child
    Weight parent_base
    Weight child_base
    Span span  # the node's

cdef struct Outcomes:
    int node
    int above  # its nearest ancestor with a span
    Key merged
    Weight merged_base
    vector[Split] splits
    int count  # of splits
    int current  # the split that the derivation has now, or -1
    bint is_plain  # whether all the bases are
    int parent_nodes, child_nodes  # of the fragments, which are the same in every split

cdef struct SharedWord:  # of the merged string, with the lexicon's `linked` for each fragment
    double parent
    double child
    int32_t id

cdef struct Prefix:  # the probability of the string's first words given each fragment, or its log
    double parent
    double child

cdef struct Cut:  # what all the splits at a node have in common
    const Fragment* parent
    const Fragment* child
    uint32_t variable  # the child's symbol in the parent's string
    int length  # of the merged string
    # To have the child's variables, a span must begin by this symbol and not end before that.
    int last_begin, first_end
    int begin, end  # the symbols that the child has now, or 0


cdef class Expander:
    cdef Scorer scorer
    cdef Restaurants restaurants  # only to prefetch from

    # Of the merged string. A variable is numbered as in the split rule that has it.
    cdef vector[Symbol] symbols
    cdef vector[SharedWord] words
    cdef vector[Prefix] prefixes  # by number of words

    # If the node has no split, the count is 0.
    cdef int find(self, int node, Outcomes* found) except -1 nogil

    @cython.final
    cdef inline int _with_span(self, int node, Outcomes* found) except -1 nogil

    @cython.final
    cdef inline Weight _merged_base(
        self, const Rule* parent, const Rule* child, int first_word
    ) noexcept nogil

    @cython.final
    cdef inline int _without_span(self, int node, Outcomes* found) except -1 nogil

    cdef int _list_splits(self, const Cut* cut, Outcomes* found) except -1 nogil

    @cython.final
    cdef inline void _weigh_split(
        self,
        const Cut* cut,
        Split* split,
        const Symbol* first,
        const Symbol* end,
        Prefix of_all,
        bint plain,
    ) noexcept nogil

    @cython.final
    cdef inline Prefix _weigh_words(self, const Cut* cut, bint in_logs) noexcept nogil
