# The rules of one pair's derivation. Each is read once, and again only if a move changes it, so the
# moves have only to combine them. An object serves one thread.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libcpp.vector cimport vector

from stsg._keys cimport Key
from stsg.synchronous._base cimport Base, BaseDistribution, Fragment, TreeWord
from stsg.synchronous._pairs cimport Pair, Pairs, Span
from stsg.synchronous._weights cimport Weight

cdef struct ScoredRule:
    Key key
    Weight base
    int32_t label  # of its root

cdef struct Symbol:  # of a rule's string, or its end
    Key prefix  # the hash of those before it
    uint32_t code  # a `word_symbol` or `variable_symbol`; 0 at the end
    uint16_t position  # in the sentence
    uint16_t words  # before it

cdef struct Word:  # of a rule's string
    double linked  # summed over the rule's tree words
    int32_t id

cdef struct Variable:
    uint16_t node
    uint16_t place  # among the string's symbols

cdef struct Rule:  # its pointers hold until the next change
    ScoredRule scored
    Fragment fragment
    TreeWord* tree_words
    Variable* variables  # in the tree's order
    Symbol* symbols
    Word* words
    int length  # in symbols
    int word_count

cdef struct Opening:  # of a variable's span; all 0 where none begins
    uint16_t code
    uint16_t end


cdef class Scorer:
    cdef Pairs pairs
    cdef BaseDistribution distribution
    cdef Base base
    cdef object derivations  # kept alive for the pointer
    cdef Span* all_spans  # which moves change in place
    cdef const int32_t[::1] all_productions
    cdef vector[Key] powers  # of the hash's multiplier

    # The pair in hand, by node.
    cdef Pair pair
    cdef Span* span
    cdef const int32_t* production
    cdef vector[Rule] rules  # where it has a span
    cdef vector[int32_t] above  # its nearest ancestor with a span
    cdef vector[Fragment] before  # what precedes it in that one's rule
    cdef vector[int32_t] roots  # left by `list_roots`

    # Each rule has the same stretch of all four. One that is read again takes a new stretch.
    cdef vector[TreeWord] _tree_words
    cdef vector[Variable] _variables
    cdef vector[Symbol] _symbols
    cdef vector[Word] _words
    cdef size_t _used
    cdef vector[Opening] _openings  # of the rule being read: a spare one, then by position

    cdef Scorer twin(self)  # for another pair of the same derivations
    cdef int load(self, int64_t index) noexcept nogil  # returns as `list_roots` does
    cdef int list_roots(self) noexcept nogil  # the nodes with spans; returns their number
    cdef void set_span(self, int node, Span span) noexcept nogil
    cdef void exchange_spans(self, int one, int other) noexcept nogil  # of one rule's leaves
    # Of a rule without variables, if it had another's string.
    cdef Weight crossed_base(self, const Rule* rule, const Rule* other) noexcept nogil

    # The second needs what the first has fetched.
    cdef void prefetch_pair(self, int64_t index) noexcept nogil
    cdef void prefetch_bases(self, int64_t index) noexcept nogil

    cdef int _prepare(
        self, Pairs pairs, BaseDistribution distribution, const int32_t[::1] production, derivations
    ) except -1
    cdef int _read_all(self) noexcept nogil
    cdef void _read(self, int root) noexcept nogil

    @cython.final
    cdef inline void _read_fragment(self, int root) noexcept nogil

    @cython.final
    cdef inline void _read_string(self, int root) noexcept nogil

    @cython.final
    cdef inline void _weigh(self, Rule* rule) noexcept nogil


cdef inline Key string_key(const Rule* rule) noexcept nogil:
    return rule.symbols[rule.length].prefix
