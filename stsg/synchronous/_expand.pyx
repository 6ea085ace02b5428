"""The outcomes of the Expand operator (Cohn & Blunsom 2009), in constant time for each.

The node may have no span, or any stretch of the merged rule's string that has all the child's
variables and none of the parent's. In the merged string `a X₀ b X₁`, where X₀ is the child's:

    span      parent's string    child's string
    X₀        a X b X₁           X₀
    a X₀      X b X₁             a X₀
    X₀ b      a X X₁             X₀ b
    a X₀ b    X X₁               a X₀ b

The three fragments do not depend on the span, so they are hashed and scored once. The child's
string is a slice of the merged one, and the parent's is a prefix, one variable and a suffix. So the
hashes and probabilities of the prefixes give each candidate's keys and bases.
"""

cimport cython

from stsg._keys cimport extended
from stsg.pitman_yor._restaurants cimport prefetch_dish
from stsg.synchronous._base cimport (
    NO_PRODUCTION,
    Base,
    Mixture,
    Variable,
    fragment_key,
    length_weight,
    mix,
    mixture_for,
    production_symbol,
    read_fragment,
    select,
    variable_symbol,
    word_symbol,
)
from stsg.synchronous._weights cimport logarithm, multiply, product, quotient
from stsg.synchronous._word_pairs cimport value_of


cdef inline Weight without(Weight whole, Weight part) noexcept nogil:
    """The quotient, with a factor that is fit to be multiplied further."""
    cdef Weight rest = quotient(whole, part)
    return rest if 1e-36 <= rest.factor <= 1e3 else Weight(1, logarithm(rest))


@cython.final
cdef class Outcomes:
    def __init__(self, Scorer scorer not None, Restaurants restaurants not None):
        self.scorer, self.restaurants = scorer, restaurants
        self.before.resize(scorer.pairs.most_nodes + 1)
        self.boundaries.resize(scorer.pairs.most_string_words + 1)
        self.prefixes.resize(scorer.pairs.most_string_words + 1)
        self.prefixes[0] = Prefix(Weight(1, 0), Weight(1, 0))

    cdef int find(self, int above, int node) except -1 nogil:
        self._split_fragment(above, node)
        self._read_string(above)
        self.count, self.current = 0, -1
        if self.boundaries[self.first_end].free_from > self.last_begin:
            return 0  # one of the parent's variables lies between the child's
        prefetch_dish(self.restaurants, self.merged)
        self._weigh_words()
        cdef int end
        for end in range(self.first_end, self.symbols + 1):
            if self.splits.size() < <size_t>(self.count + end):
                self.splits.resize(2 * (self.count + end))
            self._add_splits(end, self.scorer.span[node])
        return self.count

    cdef inline void _split_fragment(self, int above, int node) noexcept nogil:
        """In preorder, the child's fragment is a slice of the merged one, too."""
        cdef Fragment merged = read_fragment(self.scorer, above, node, self.before.data())
        cdef const Fragment* left = &self.before[node]
        cdef const Fragment* right = &self.before[node + self.scorer.pair.size[node]]
        cdef const Key* powers = self.scorer.powers.data()
        cdef int nodes = right.nodes - left.nodes
        self.child = Fragment(
            fragment_key(right.key - left.key * powers[nodes]), without(right.base, left.base),
            nodes, right.words - left.words, right.variables - left.variables,
        )
        cdef Key opening = extended(left.key, production_symbol(NO_PRODUCTION))
        self.parent = Fragment(
            fragment_key(merged.key + (opening - right.key) * powers[merged.nodes - right.nodes]),
            without(merged.base, self.child.base),
            merged.nodes - nodes + 1,
            merged.words - self.child.words,
            merged.variables - self.child.variables + 1,
        )
        self.merged, self.merged_base = fragment_key(merged.key), merged.base
        self.words_before, self.variables_before = left.words, left.variables

    cdef inline void _read_string(self, int above) noexcept nogil:
        """Finds the boundaries, and lists the words."""
        cdef const int32_t* string = self.scorer.pair.string
        cdef Variable* variable_at = self.scorer.variable_at.data()
        cdef int32_t* words = self.scorer.string_words.data()
        cdef Boundary* boundaries = self.boundaries.data()
        cdef Boundary here = Boundary(0, 0, self.scorer.span[above].begin, 0, 0)
        cdef int end = self.scorer.span[above].end, symbols = 0, last_begin = end, first_end = 1
        cdef int before = self.variables_before, after = before + self.child.variables, symbol
        cdef Variable variable
        cdef bint is_variable, is_later, is_childs
        cdef Key merged = 0
        while here.position < end:
            boundaries[symbols] = here
            variable = variable_at[here.position]
            variable_at[here.position] = Variable(0, 0)
            is_variable = variable.end != 0
            is_later = is_variable & (variable.number >= after)
            is_childs = is_variable & (variable.number >= before) & (not is_later)
            words[here.words] = string[here.position]
            symbol = select(
                is_variable, variable_symbol(variable.number), word_symbol(string[here.position])
            )
            merged = extended(merged, symbol)
            # The child's variables count from 0, and the parent has one in place of them all.
            # What a variable is in the rule that cannot have it cancels out of every key.
            here.child_prefix = extended(
                here.child_prefix,
                select(is_childs, variable_symbol(variable.number - before), symbol),
            )
            here.parent_prefix = extended(
                here.parent_prefix,
                select(is_later, variable_symbol(variable.number - after + before + 1), symbol),
            )
            last_begin = min(last_begin, select(is_childs, symbols, end))
            symbols += 1
            first_end = select(is_childs, symbols, first_end)
            here.free_from = select(is_variable & (not is_childs), symbols, here.free_from)
            here.words += not is_variable
            here.position = max(here.position + 1, variable.end)
        boundaries[symbols] = here
        self.symbols, self.last_begin, self.first_end = symbols, last_begin, first_end
        self.merged += merged
        self.parent.key += here.parent_prefix

    cdef inline void _weigh_words(self) noexcept nogil:
        """Each word's probability under each fragment, multiplied up from the left."""
        cdef const Base* base = &self.scorer.base
        cdef const int32_t* tree_words = self.scorer.tree_words.data()
        cdef int given = self.parent.words + self.child.words, first = self.words_before
        cdef int words = self.boundaries[self.symbols].words, k, i, word
        cdef Mixture in_parent = mixture_for(base, self.parent.words)
        cdef Mixture in_child = mixture_for(base, self.child.words)
        cdef Mixture in_merged = mixture_for(base, given)
        cdef Prefix prefix = self.prefixes[0]
        cdef Weight merged = Weight(1, 0)
        cdef double inside, outside, t, null, unigram, is_inside
        for k in range(words):
            if base.lexical:
                word = self.scorer.string_words[k]
                null, unigram = base.string_word[word].null, base.string_word[word].unigram
                inside = outside = 0  # as `translation_sum`, for the child's words and the parent's
                for i in range(given):
                    t = value_of(&base.linked, tree_words[i], word)
                    t += base.backoff[tree_words[i]] * unigram
                    # Unsigned, a place before the child's first is far beyond its last.
                    is_inside = <unsigned int>(i - first) < <unsigned int>self.child.words
                    inside += t * is_inside
                    outside += t - t * is_inside
                multiply(&prefix.parent, mix(in_parent, outside, null))
                multiply(&prefix.child, mix(in_child, inside, null))
                multiply(&merged, mix(in_merged, outside + inside, null))
            else:
                multiply(&merged, base.uniform)
                prefix.parent = prefix.child = merged
            self.prefixes[k + 1] = prefix
        self.merged_base = product(
            product(self.merged_base, merged),
            length_weight(base, given, words, self.symbols - words),
        )
        self.parent.base = product(self.parent.base, prefix.parent)

    cdef inline void _add_splits(self, int end, Span now) noexcept nogil:
        """Those whose span ends at this boundary. So far, `parent` has the whole string."""
        cdef const Base* base = &self.scorer.base
        cdef const Key* powers = self.scorer.powers.data()
        cdef const Boundary* right = &self.boundaries[end]
        cdef const Boundary* left
        cdef const Prefix* longer = &self.prefixes[right.words]
        cdef const Prefix* shorter
        cdef int all_words = self.boundaries[self.symbols].words, begin, words
        cdef Key opening
        cdef Split* split
        for begin in range(right.free_from, min(self.last_begin + 1, end)):
            left, split = &self.boundaries[begin], &self.splits[self.count]
            # The parent's string up to `end` gives way to its prefix and the node's variable.
            opening = extended(left.parent_prefix, variable_symbol(self.variables_before))
            split.parent = (
                self.parent.key + (opening - right.parent_prefix) * powers[self.symbols - end]
            )
            split.child = (
                self.child.key + right.child_prefix - left.child_prefix * powers[end - begin]
            )
            prefetch_dish(self.restaurants, split.parent)
            prefetch_dish(self.restaurants, split.child)
            shorter, words = &self.prefixes[left.words], right.words - left.words
            split.parent_base = product(
                product(self.parent.base, quotient(shorter.parent, longer.parent)),
                length_weight(base, self.parent.words, all_words - words, self.parent.variables),
            )
            split.child_base = product(
                product(self.child.base, quotient(longer.child, shorter.child)),
                length_weight(base, self.child.words, words, self.child.variables),
            )
            split.span = Span(left.position, right.position)
            self.current = select(
                (now.begin == left.position) & (now.end == right.position), self.count, self.current
            )
            self.count += 1
