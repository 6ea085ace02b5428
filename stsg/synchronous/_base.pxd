# The keys and base probabilities P₀ of rules, one pair at a time. An object serves one thread.
#
# A rule's key is the sum of two polynomial hashes: of its fragment's productions in preorder,
# times a constant, and of its string. Variables are numbered in the tree's order.
#
# P₀ is as in Cohn & Blunsom (2009), P(fragment | root) · P(string | fragment), with the factors
# of bases/tables.py: one for each production, one for each string word, and `length_weight`.
#
# Whether the next node or symbol is a variable is a coin toss, and a processor that guesses wrong
# loses more time than either case takes. So the walks here compute with masks, and do not branch.

from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from stsg._keys cimport Key, extended
from stsg.synchronous._pairs cimport Pair, Pairs, Span
from stsg.synchronous._weights cimport Weight, multiply
from stsg.synchronous._word_pairs cimport Cells, value_of

cdef enum:
    NO_PRODUCTION = -1  # a variable's
    SHORT = 16  # rules with fewer words and variables have their length's probability listed

cdef struct ScoredRule:
    Key key
    Weight base
    int32_t label  # of its root

cdef struct Fragment:  # or its beginning, in preorder
    Key key
    Weight base  # of its productions
    int nodes
    int words
    int variables

cdef struct Variable:
    uint16_t number  # in the tree's order
    uint16_t end  # of its span; 0 where there is no variable

cdef struct StringWord:
    double null  # P(word | null)
    double unigram

cdef struct Base:  # as in bases/tables.py
    const Weight* production  # from NO_PRODUCTION on
    const Weight* short_length  # by tree words, string words and variables
    const double* length_offset
    const double* length_slope
    const double* length_term
    const double* log_factorial
    bint lexical  # whether there is a lexicon, which the fields after `uniform` hold
    double uniform  # without one, every word's probability
    Cells linked
    const double* backoff
    const StringWord* string_word
    double null_share

cdef struct Mixture:  # P(word | fragment) = translations × their sum + null × P(word | null)
    double translations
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

    # Left by `read_fragment`. Whoever then reads the string clears `variable_at` as it goes.
    cdef vector[Variable] variable_at  # by the string position at which it begins
    cdef vector[int32_t] tree_words
    cdef vector[int32_t] string_words  # scratch for reading the string
    # Left by `rule_at`: the length of the string, and where in it each variable is.
    cdef int symbols
    cdef vector[int32_t] variable_place

    cdef const double* _keep(self, array) except NULL
    cdef void load(self, int64_t index) noexcept nogil
    cdef void prefetch_pair(self, int64_t index) noexcept nogil
    cdef ScoredRule rule_at(self, int root) noexcept nogil


cdef inline int select(bint condition, int chosen, int otherwise) noexcept nogil:
    """A conditional that cannot become a branch: minus the condition is all ones, or zero."""
    return otherwise ^ ((chosen ^ otherwise) & -<int>condition)


cdef inline Fragment read_fragment(
    Scorer scorer, int root, int joined, Fragment* before
) noexcept nogil:
    """The fragment at `root`, as it would be if `joined` had no span.

    Unless it is NULL, `before` gets what precedes each node of it, and its end, by node.
    """
    cdef const int32_t* size = scorer.pair.size
    cdef const int32_t* word = scorer.pair.word
    cdef const int32_t* productions = scorer.production
    cdef const Span* span = scorer.span
    cdef const Weight* weight = scorer.base.production
    cdef Variable* variable_at = scorer.variable_at.data()
    cdef int32_t* words = scorer.tree_words.data()
    cdef Fragment fragment = Fragment(0, Weight(1, 0), 0, 0, 0)
    cdef int node = root, end = root + size[root], production
    cdef int nowhere = scorer.variable_at.size() - 1
    cdef bint is_variable
    while node < end:
        if before:
            before[node] = fragment
        is_variable = (span[node].end != 0) & (node != root) & (node != joined)
        production = select(is_variable, NO_PRODUCTION, productions[node])
        fragment.key = extended(fragment.key, production_symbol(production))
        fragment.base.scale += weight[production].scale
        multiply(&fragment.base, weight[production].factor)
        # Both are always written, but only the one that is counted lasts.
        words[fragment.words] = word[node]
        variable_at[select(is_variable, span[node].begin, nowhere)] = Variable(
            fragment.variables, span[node].end
        )
        fragment.nodes += 1
        fragment.words += (word[node] >= 0) & (not is_variable)
        fragment.variables += is_variable
        node += select(is_variable, size[node], 1)
    if before:
        before[end] = fragment
    return fragment


cdef inline double translation_sum(
    const Base* base, const int32_t* given, int count, int32_t word
) noexcept nogil:
    """The sum of t(word | e) over the given tree words e, as in IBM Model 1."""
    cdef double linked = 0, backoff = 0
    cdef int i
    for i in range(count):
        linked += value_of(&base.linked, given[i], word)
        backoff += base.backoff[given[i]]
    return linked + backoff * base.string_word[word].unigram


cdef inline Mixture mixture_for(const Base* base, int tree_words) noexcept nogil:
    """A fragment without words draws all of its string from null."""
    cdef double[2] null = [1, base.null_share]
    return Mixture((1 - base.null_share) / max(tree_words, 1), null[tree_words > 0])


cdef inline double mix(Mixture mixture, double translations, double null) noexcept nogil:
    return mixture.translations * translations + mixture.null * null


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


cdef inline uint64_t production_symbol(int32_t production) noexcept nogil:
    return production - NO_PRODUCTION + 1


cdef inline int word_symbol(int32_t word) noexcept nogil:
    """Odd, where a variable's is even."""
    return 2 * word + 1


cdef inline int variable_symbol(int number) noexcept nogil:
    return 2 * number + 2


cdef inline Key fragment_key(Key sequence) noexcept nogil:
    """The factor is unrelated to the sequences' own, or a string could make up for a fragment."""
    return sequence * ((<Key>0x2545F4914F6CDD1DULL << 64) | <Key>0xD1342543DE82EF95ULL)
