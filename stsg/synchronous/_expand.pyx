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
from libc.stdint cimport uint32_t

from stsg._keys cimport extended
from stsg.pitman_yor._restaurants cimport prefetch_dish
from stsg.synchronous._base cimport (
    VARIABLE_SYMBOL,
    Base,
    Mixture,
    Part,
    Variable,
    fragment_key,
    from_log,
    length_weight,
    mix,
    mixture_for,
    read_fragment,
    select,
    translation,
    variable_symbol,
    word_symbol,
)
from stsg.synchronous._weights cimport multiply, product, quotient


@cython.final
cdef class Outcomes:
    def __init__(self, Scorer scorer not None, Restaurants restaurants not None):
        self.scorer, self.restaurants = scorer, restaurants
        self.before.resize(scorer.pairs.most_nodes + 1)
        self.boundaries.resize(scorer.pairs.most_string_words + 1)
        self.prefixes.resize(scorer.pairs.most_string_words + 1)
        self.translations.resize(scorer.pairs.most_tree_words + 1)
        self.prefixes[0] = Prefix(Weight(1, 0), Weight(1, 0))

    cdef int find(self, int above, int node) except -1 nogil:
        self._split_fragment(above, node)
        self._read_string(above)
        self.count, self.current = 0, -1
        if self.boundaries[self.first_end].free_from > self.last_begin:
            return 0  # one of the parent's variables lies between the child's
        prefetch_dish(self.restaurants, self.merged)
        self._weigh_words()
        return self._add_splits(self.scorer.span[node])

    cdef void _split_fragment(self, int above, int node) noexcept nogil:
        """In preorder, the child's fragment is a slice of the merged one, too."""
        cdef Part now = self.scorer.parts[node]
        self.scorer.parts[node] = self.scorer.expanded[node]
        cdef Fragment merged = read_fragment(self.scorer, above, self.before.data())
        self.scorer.parts[node] = now
        cdef const Fragment* left = &self.before[node]
        cdef const Fragment* right = &self.before[node + self.scorer.pair.size[node]]
        cdef const Key* powers = self.scorer.powers.data()
        cdef int nodes = right.nodes - left.nodes
        self.child = Fragment(
            fragment_key(right.key - left.key * powers[nodes]),
            right.log_base - left.log_base,
            nodes,
            right.words - left.words,
            right.variables - left.variables,
        )
        cdef Key opening = extended(left.key, VARIABLE_SYMBOL)
        self.parent = Fragment(
            fragment_key(merged.key + (opening - right.key) * powers[merged.nodes - right.nodes]),
            merged.log_base - self.child.log_base,
            merged.nodes - nodes + 1,
            merged.words - self.child.words,
            merged.variables - self.child.variables + 1,
        )
        self.merged = fragment_key(merged.key)
        self.words_before, self.variables_before = left.words, left.variables

    cdef void _read_string(self, int above) noexcept nogil:
        """Finds the boundaries, and lists the words."""
        cdef const int32_t* string = self.scorer.pair.string
        cdef Variable* variable_at = self.scorer.variable_at.data()
        cdef int32_t* words = self.scorer.string_words.data()
        cdef Boundary* boundary = self.boundaries.data()
        cdef int position = self.scorer.span[above].begin, end = self.scorer.span[above].end
        cdef int symbols = 0, count = 0, free_from = 0, last_begin = end, first_end = 1, symbol
        # The child's variables count from 0, and the parent has one in place of them all.
        cdef int first = variable_symbol(self.variables_before)
        cdef int later = variable_symbol(self.variables_before + self.child.variables)
        cdef int childs_shift = first - variable_symbol(0)
        cdef int later_shift = later - variable_symbol(self.variables_before + 1)
        cdef Variable variable
        cdef bint is_word, is_later, is_childs
        cdef Key merged = 0, prefix = 0
        while position < end:
            boundary[symbols] = Boundary(prefix, position, count, free_from)
            variable = variable_at[position]
            variable_at[position] = Variable(0, 0)
            is_word, is_later = variable.end == 0, variable.symbol >= later
            is_childs = (variable.symbol >= first) ^ is_later
            words[count] = string[position]
            symbol = variable.symbol + select(is_word, word_symbol(string[position]), 0)
            merged = extended(merged, <uint32_t>symbol)
            symbol -= select(is_childs, childs_shift, 0) + select(is_later, later_shift, 0)
            prefix = extended(prefix, <uint32_t>symbol)
            last_begin = min(last_begin, select(is_childs, symbols, end))
            symbols += 1
            first_end = select(is_childs, symbols, first_end)
            free_from = select(is_word | is_childs, free_from, symbols)
            count += is_word
            position = max(position + 1, variable.end)
        boundary[symbols] = Boundary(prefix, position, count, free_from)
        self.symbols, self.last_begin, self.first_end = symbols, last_begin, first_end
        self.merged += merged
        self.parent.key += prefix

    cdef void _weigh_words(self) noexcept nogil:
        """Each word's probability under each fragment, multiplied up from the left."""
        cdef const Base* base = &self.scorer.base
        cdef const int32_t* tree_words = self.scorer.tree_words.data()
        cdef double* sums = self.translations.data()
        cdef int given = self.parent.words + self.child.words, first = self.words_before
        cdef int words = self.boundaries[self.symbols].words, k, i, word
        cdef Mixture in_parent = mixture_for(base, self.parent.words)
        cdef Mixture in_child = mixture_for(base, self.child.words)
        cdef Mixture in_merged = mixture_for(base, given)
        cdef Prefix prefix = self.prefixes[0]
        cdef Weight merged = Weight(1, 0)
        cdef double total, inside, null
        for k in range(words):
            if base.lexical:
                word, total = self.scorer.string_words[k], 0
                for i in range(given):
                    total += translation(base, tree_words[i], word)
                    sums[i + 1] = total
                inside = sums[first + self.child.words] - sums[first]
                null = base.string_word[word].null
                multiply(&prefix.parent, mix(in_parent, total - inside, null))
                multiply(&prefix.child, mix(in_child, inside, null))
                multiply(&merged, mix(in_merged, total, null))
            else:
                multiply(&merged, base.uniform)
                prefix.parent = prefix.child = merged
            self.prefixes[k + 1] = prefix
        cdef Weight parent = from_log(self.parent.log_base)
        self.parent_base = product(parent, prefix.parent)
        self.child_base = from_log(self.child.log_base)
        self.merged_base = product(
            product(parent, self.child_base),
            product(merged, length_weight(base, given, words, self.symbols - words)),
        )

    cdef int _add_splits(self, Span now) except -1 nogil:
        """So far, the parent's key and base have the whole string, and the child's have none."""
        cdef const Base* base = &self.scorer.base
        cdef const Key* powers = self.scorer.powers.data()
        cdef const Boundary* left
        cdef const Boundary* right
        cdef const Prefix* shorter
        cdef const Prefix* longer
        cdef int all_words = self.boundaries[self.symbols].words, begin, end, words
        cdef int count = 0, current = -1
        cdef Key opening
        cdef Split* split
        for end in range(self.first_end, self.symbols + 1):
            if self.splits.size() < <size_t>(count + end):
                self.splits.resize(2 * (count + end))
            right = &self.boundaries[end]
            longer = &self.prefixes[right.words]
            for begin in range(right.free_from, min(self.last_begin + 1, end)):
                left, split = &self.boundaries[begin], &self.splits[count]
                # The parent's string up to `end` gives way to its prefix and the node's variable.
                opening = extended(left.prefix, variable_symbol(self.variables_before))
                split.parent = (
                    self.parent.key + (opening - right.prefix) * powers[self.symbols - end]
                )
                split.child = self.child.key + right.prefix - left.prefix * powers[end - begin]
                prefetch_dish(self.restaurants, split.parent)
                prefetch_dish(self.restaurants, split.child)
                shorter, words = &self.prefixes[left.words], right.words - left.words
                split.parent_base = product(
                    product(self.parent_base, quotient(shorter.parent, longer.parent)),
                    length_weight(
                        base, self.parent.words, all_words - words, self.parent.variables
                    ),
                )
                split.child_base = product(
                    product(self.child_base, quotient(longer.child, shorter.child)),
                    length_weight(base, self.child.words, words, self.child.variables),
                )
                split.span = Span(left.position, right.position)
                current = select(
                    (now.begin == left.position) & (now.end == right.position), count, current
                )
                count += 1
            if right.free_from > self.last_begin:  # past another of the parent's variables
                break
        self.count, self.current = count, current
        return count
