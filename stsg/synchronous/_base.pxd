# The keys and base probabilities P₀ of rules, one pair at a time. An object serves one thread.
#
# A rule's key is the sum of two polynomial hashes: of its fragment's productions in preorder,
# times a constant, and of its string. Variables are numbered in the tree's order.
#
# P₀ is as in Cohn & Blunsom (2009), P(fragment | root) · P(string | fragment), with the factors
# of bases/tables.py: one for each production, one for each string word, and `length_weight`.
#
# Whether the next node or symbol is a variable is a coin toss, and a processor that guesses wrong
# loses more time than either case takes. So the walks here do not branch on it.

from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from stsg._keys cimport Key, extended
from stsg.synchronous._pairs cimport Pair, Pairs, Span
from stsg.synchronous._weights cimport Weight
from stsg.synchronous._word_pairs cimport Cells

cdef enum:
    VARIABLE_SYMBOL = 1  # in a fragment; productions follow
    SHORT = 16  # rules with fewer words and variables have their length's probability listed

ctypedef uint64_t TreeWord  # its `given_key`

cdef struct ScoredRule:
    Key key
    Weight base
    int32_t label  # of its root

cdef struct Fragment:  # or its beginning, in preorder
    Key key
    double log_base  # of its productions
    double backoff  # the lexicon's, summed over its words
    int nodes
    int words
    int variables

cdef struct Part:  # what a node gives a fragment, either expanded or as a variable
    double log_base
    double backoff
    TreeWord word
    uint32_t symbol
    uint32_t step  # to the fragment's next node
    uint32_t words  # 0 or 1
    uint32_t variables  # 0 or 1
    Span span  # a variable's; otherwise it begins beyond every string

cdef struct Variable:  # all 0 where there is none
    uint16_t symbol
    uint16_t end  # of its span

cdef struct StringWord:
    double null  # P(word | null)
    double unigram

cdef struct Base:  # as in bases/tables.py
    const double* log_production
    const Weight* short_length  # by tree words, string words and variables
    const double* length_offset
    const double* length_slope
    const double* length_term
    const double* log_factorial
    bint lexical  # whether there is a lexicon, which the fields after `uniform` hold
    double uniform  # without one, every word's probability
    Cells linked
    const double* backoff  # from NO_WORD, which is -1, on; all 0 without a lexicon
    const StringWord* string_word
    double null_share

cdef struct Mixture:  # the weights of the three terms of a string word's probability
    double linked
    double unigram
    double null


cdef class Scorer:
    cdef Pairs pairs
    cdef list arrays  # kept alive for the pointers below
    cdef Span* all_spans  # the derivations, which moves change in place
    cdef const int32_t[::1] all_productions
    cdef Base base
    cdef vector[Weight] short_length
    cdef vector[Key] powers  # of the hash's multiplier

    # The pair in hand.
    cdef Pair pair
    cdef Span* span
    cdef const int32_t* production
    cdef vector[Part] expanded  # by node
    cdef vector[Part] parts  # by node: as it now is in the rule above it
    cdef int64_t version  # goes up with each pair loaded and each span set

    # Left by `read_fragment`. Whoever then reads the string clears `variable_at` as it goes.
    cdef vector[Variable] variable_at  # by the string position at which it begins
    cdef vector[TreeWord] tree_words  # these two are scratch for `rule_at`
    cdef vector[int32_t] string_words
    # Left by `rule_at`: the length of the string, and where in it each variable is.
    cdef int symbols
    cdef vector[int32_t] variable_place  # by its symbol

    cdef const double* _keep(self, array) except NULL
    cdef void load(self, int64_t index) noexcept nogil
    cdef void set_span(self, int node, Span span) noexcept nogil
    cdef void prefetch_pair(self, int64_t index) noexcept nogil
    cdef ScoredRule rule_at(self, int root) noexcept nogil


cdef inline int select(bint condition, int chosen, int otherwise) noexcept nogil:
    """A conditional that cannot become a branch: minus the condition is all ones, or zero."""
    return otherwise ^ ((chosen ^ otherwise) & -<int>condition)


cdef inline Fragment read_fragment(
    Scorer scorer, int root, TreeWord* words, Fragment* before
) noexcept nogil:
    """Unless it is NULL, `before` gets what precedes each of its nodes, and its end, by node."""
    cdef const Part* parts = scorer.parts.data()
    cdef const Part* part = &scorer.expanded[root]
    cdef Variable* variable_at = scorer.variable_at.data()
    cdef Fragment fragment = Fragment(0, 0, 0, 0, 0, 0)
    cdef uint32_t node = root, end = root + scorer.pair.size[root]
    while node < end:
        fragment.key = extended(fragment.key, part.symbol)
        fragment.log_base += part.log_base
        fragment.backoff += part.backoff
        # Both are always written, but only what is counted lasts.
        words[fragment.words] = part.word
        variable_at[part.span.begin] = Variable(variable_symbol(fragment.variables), part.span.end)
        fragment.nodes += 1
        fragment.words += part.words
        fragment.variables += part.variables
        node += part.step
        part = parts + node
        if before:
            before[node] = fragment
    return fragment


cdef inline Weight from_log(double logarithm) noexcept nogil:
    return Weight(1, logarithm) if logarithm < -60 else Weight(exp(logarithm), 0)


cdef inline Mixture mixture_for(const Base* base, int tree_words, double backoff) noexcept nogil:
    """`backoff` is summed over the words. A fragment without any draws its string from null."""
    cdef double[2] null = [1, base.null_share]
    cdef double each = (1 - base.null_share) / max(tree_words, 1)
    return Mixture(each, each * backoff, null[tree_words > 0])


cdef inline double word_probability(Mixture mixture, double linked, StringWord word) noexcept nogil:
    """P(word | fragment), as in IBM Model 1. `linked` is summed over the fragment's words."""
    return mixture.linked * linked + mixture.unigram * word.unigram + mixture.null * word.null


cdef inline double log_length(
    const Base* base, int tree_words, int words, int variables
) noexcept nogil:
    """log P(m words | tree words) + log m!/(m + l)!, which places l variables among them."""
    return (
        base.length_offset[tree_words] + words * base.length_slope[tree_words]
        + base.length_term[words] - base.log_factorial[words + variables]
    )


cdef inline Weight length_weight(
    const Base* base, int tree_words, int words, int variables
) noexcept nogil:
    if tree_words | words | variables < SHORT:  # all three are, as SHORT is a power of 2
        return base.short_length[(tree_words * SHORT + words) * SHORT + variables]
    return Weight(1, log_length(base, tree_words, words, variables))


cdef inline uint32_t word_symbol(int32_t word) noexcept nogil:
    """Odd, where a variable's is even."""
    return 2 * word + 1


cdef inline uint32_t variable_symbol(int number) noexcept nogil:
    return 2 * number + 2


cdef inline Key fragment_key(Key sequence) noexcept nogil:
    """The factor is unrelated to the sequences' own, or a string could make up for a fragment."""
    return sequence * ((<Key>0x2545F4914F6CDD1DULL << 64) | <Key>0xD1342543DE82EF95ULL)
