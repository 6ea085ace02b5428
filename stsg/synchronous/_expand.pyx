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
from libc.stdint cimport uint64_t

from stsg._keys cimport extended
from stsg.pitman_yor._restaurants cimport prefetch_dish
from stsg.synchronous._base cimport (
    VARIABLE_SYMBOL,
    Base,
    Mixture,
    Part,
    StringWord,
    Variable,
    fragment_key,
    from_log,
    length_weight,
    mixture_for,
    read_fragment,
    select,
    variable_symbol,
    word_probability,
    word_symbol,
)
from stsg.synchronous._weights cimport multiply, product, quotient
from stsg.synchronous._word_pairs cimport Cells, value_at, word_key


@cython.final
cdef class MergedRule:
    def __init__(self, Scorer scorer not None):
        self.scorer, self.version = scorer, -1
        self.before.resize(scorer.pairs.most_nodes + 1)
        self.tree_words.resize(scorer.pairs.most_tree_words + 1)
        self.symbols.resize(scorer.pairs.most_string_words + 1)
        self.string_words.resize(scorer.pairs.most_string_words + 1)

    cdef void read(self, int root, int joined) noexcept nogil:
        cdef Part now = self.scorer.parts[joined]
        self.scorer.parts[joined] = self.scorer.expanded[joined]
        self.fragment = read_fragment(self.scorer, root, self.tree_words.data(), self.before.data())
        self.scorer.parts[joined] = now
        self.root, self.version, self.is_weighed = root, self.scorer.version, False

        cdef const int32_t* string = self.scorer.pair.string
        cdef Variable* variable_at = self.scorer.variable_at.data()
        cdef int32_t* string_words = self.string_words.data()
        cdef Symbol* symbol = self.symbols.data()
        cdef uint32_t position = self.scorer.span[root].begin, end = self.scorer.span[root].end
        cdef uint32_t words = 0, code
        cdef Variable variable
        cdef bint is_word
        cdef Key key = 0
        while position < end:
            variable = variable_at[position]
            variable_at[position] = Variable(0, 0)
            is_word = variable.end == 0
            code = variable.symbol + select(is_word, word_symbol(string[position]), 0)
            key = extended(key, code)
            symbol[0] = Symbol(code, position, words)
            symbol += 1
            string_words[words] = string[position]
            words += is_word
            position = variable.end + select(is_word, position + 1, 0)
        symbol[0] = Symbol(0, position, words)
        self.length, self.words = symbol - self.symbols.data(), words
        self.key = fragment_key(self.fragment.key) + key

    cdef int weigh(self) except -1 nogil:
        cdef const Base* base = &self.scorer.base
        cdef const TreeWord* tree_words = self.tree_words.data()
        cdef int given = self.fragment.words, k, i
        cdef Mixture mixture = mixture_for(base, given, self.fragment.backoff)
        cdef Weight weight = from_log(self.fragment.log_base)
        cdef Cells cells = base.linked
        cdef double total
        cdef uint64_t key
        if self.linked.size() < <size_t>self.words * (given + 1):
            self.linked.resize(<size_t>self.words * (given + 1))
        cdef double* sums = self.linked.data()
        for k in range(self.words):
            if not base.lexical:
                multiply(&weight, base.uniform)
                continue
            key = word_key(self.string_words[k])
            sums[0] = total = 0
            for i in range(given):
                total += value_at(&cells, tree_words[i] + key)
                sums[i + 1] = total
            sums += given + 1
            multiply(
                &weight, word_probability(mixture, total, base.string_word[self.string_words[k]])
            )
        self.base = product(weight, length_weight(base, given, self.words, self.fragment.variables))
        self.is_weighed = True
        return 0


@cython.final
cdef class Outcomes:
    def __init__(self, Scorer scorer not None, Restaurants restaurants not None):
        self.scorer, self.restaurants = scorer, restaurants
        self.present, self.joined = MergedRule(scorer), MergedRule(scorer)
        self.boundaries.resize(scorer.pairs.most_string_words + 1)
        self.prefixes.resize(scorer.pairs.most_string_words + 1)
        self.prefixes[0] = Prefix(Weight(1, 0), Weight(1, 0))

    cdef int find(self, int above, int node) except -1 nogil:
        if self.scorer.span[node].end:
            self.joined.read(above, node)
            return self._split(self.joined, node)
        if (self.present.root != above) | (self.present.version != self.scorer.version):
            self.present.read(above, node)
        return self._split(self.present, node)

    cdef inline int _split(self, MergedRule rule, int node) except -1 nogil:
        self.left, self.right = &rule.before[node], &rule.before[node + self.scorer.pair.size[node]]
        self._find_boundaries(rule)
        if self.boundaries[self.first_end].free_from > self.last_begin:
            self.count, self.current = 0, -1
            return 0  # one of the parent's variables lies between the child's
        # Keys come first, so that their counts arrive from memory while the bases are computed.
        prefetch_dish(self.restaurants, rule.key)
        self._list_splits(rule, self.scorer.span[node])
        if not rule.is_weighed:
            rule.weigh()
        self.merged, self.merged_base = rule.key, rule.base
        self._weigh_words(rule)
        self._weigh_splits(rule)
        return self.count

    cdef void _find_boundaries(self, MergedRule rule) noexcept nogil:
        cdef const Symbol* symbols = rule.symbols.data()
        cdef Boundary* boundaries = self.boundaries.data()
        cdef int length = rule.length, free_from = 0, last_begin = length, first_end = 1, at
        cdef uint32_t first = variable_symbol(self.left.variables)
        cdef uint32_t later = variable_symbol(self.right.variables), symbol, variable
        # The child's variables count from 0, and the parent has one in place of them all.
        cdef uint32_t childs_shift = first - variable_symbol(0)
        cdef uint32_t later_shift = later - variable_symbol(self.left.variables + 1)
        cdef bint is_later, is_childs
        cdef Key prefix = 0
        for at in range(length):
            symbol = symbols[at].symbol
            variable = select(symbol % 2 == 0, symbol, 0)
            is_later = variable >= later
            is_childs = (variable >= first) ^ is_later
            symbol -= select(is_childs, childs_shift, 0) + select(is_later, later_shift, 0)
            prefix = extended(prefix, symbol)
            last_begin = min(last_begin, select(is_childs, at, length))
            first_end = select(is_childs, at + 1, first_end)
            free_from = select((variable != 0) ^ is_childs, at + 1, free_from)
            boundaries[at + 1].prefix, boundaries[at + 1].free_from = prefix, free_from
        self.last_begin, self.first_end = last_begin, first_end

    cdef int _list_splits(self, MergedRule rule, Span now) except -1 nogil:
        """All but their bases."""
        cdef const Key* powers = self.scorer.powers.data()
        cdef const Symbol* symbols = rule.symbols.data()
        cdef const Boundary* boundaries = self.boundaries.data()
        cdef const Fragment* left = self.left
        cdef const Fragment* right = self.right
        cdef int length = rule.length, last_begin = self.last_begin
        # In preorder the child's fragment is a slice of the merged one, just as its string is. To
        # begin with, the child has none of the string, and the parent all of it.
        cdef Key child = fragment_key(sliced(left.key, right.key, powers[right.nodes - left.nodes]))
        cdef Key parent = boundaries[length].prefix + fragment_key(
            rule.fragment.key
            + replaced(
                left.key, VARIABLE_SYMBOL, right.key, powers[rule.fragment.nodes - right.nodes]
            )
        )
        cdef uint32_t variable = variable_symbol(left.variables)
        cdef int count = 0, current = -1, begin, end
        cdef Split* split
        for end in range(self.first_end, length + 1):
            if boundaries[end].free_from > last_begin:
                break
            if self.splits.size() < <size_t>(count + end):
                self.splits.resize(2 * (count + end))
            for begin in range(boundaries[end].free_from, min(last_begin + 1, end)):
                split = &self.splits[count]
                split.parent = parent + replaced(
                    boundaries[begin].prefix, variable, boundaries[end].prefix, powers[length - end]
                )
                split.child = child + sliced(
                    boundaries[begin].prefix, boundaries[end].prefix, powers[end - begin]
                )
                prefetch_dish(self.restaurants, split.parent)
                prefetch_dish(self.restaurants, split.child)
                split.first_word, split.end_word = symbols[begin].words, symbols[end].words
                split.span = Span(symbols[begin].position, symbols[end].position)
                current = select(
                    (now.begin == split.span.begin) & (now.end == split.span.end), count, current
                )
                count += 1
        self.count, self.current = count, current
        return 0

    cdef void _weigh_words(self, MergedRule rule) noexcept nogil:
        """Each word's probability under both fragments, multiplied up from the left."""
        cdef const Base* base = &self.scorer.base
        cdef int given = rule.fragment.words, first = self.left.words, end = self.right.words, k
        cdef double backoff = self.right.backoff - self.left.backoff, inside
        cdef Mixture in_child = mixture_for(base, end - first, backoff)
        cdef Mixture in_parent = mixture_for(
            base, given - (end - first), rule.fragment.backoff - backoff
        )
        cdef const double* sums = rule.linked.data()
        cdef Prefix prefix = self.prefixes[0]
        cdef StringWord word
        for k in range(rule.words):
            if base.lexical:
                word, inside = base.string_word[rule.string_words[k]], sums[end] - sums[first]
                multiply(&prefix.parent, word_probability(in_parent, sums[given] - inside, word))
                multiply(&prefix.child, word_probability(in_child, inside, word))
                sums += given + 1
            else:
                multiply(&prefix.parent, base.uniform)
                prefix.child = prefix.parent
            self.prefixes[k + 1] = prefix

    cdef void _weigh_splits(self, MergedRule rule) noexcept nogil:
        cdef const Base* base = &self.scorer.base
        cdef const Prefix* prefixes = self.prefixes.data()
        cdef double log_child = self.right.log_base - self.left.log_base
        # As with the keys, the child begins with none of the string, and the parent with all of it.
        cdef Weight child = from_log(log_child)
        cdef Weight parent = product(
            from_log(rule.fragment.log_base - log_child), prefixes[rule.words].parent
        )
        cdef int child_given = self.right.words - self.left.words
        cdef int parent_given = rule.fragment.words - child_given
        cdef int child_variables = self.right.variables - self.left.variables
        cdef int parent_variables = rule.fragment.variables - child_variables + 1, words, i
        cdef const Prefix* shorter
        cdef const Prefix* longer
        cdef Split* split
        for i in range(self.count):
            split = &self.splits[i]
            shorter, longer = prefixes + split.first_word, prefixes + split.end_word
            words = split.end_word - split.first_word
            split.parent_base = product(
                product(parent, quotient(shorter.parent, longer.parent)),
                length_weight(base, parent_given, rule.words - words, parent_variables),
            )
            split.child_base = product(
                product(child, quotient(longer.child, shorter.child)),
                length_weight(base, child_given, words, child_variables),
            )


cdef inline Key sliced(Key shorter, Key longer, Key power) noexcept nogil:
    """The hash of what lies between two prefixes. `power` is that of its length."""
    return longer - shorter * power


cdef inline Key replaced(Key shorter, uint32_t symbol, Key longer, Key power) noexcept nogil:
    """What a hash gains if one symbol replaces that slice. `power` is that of the length after."""
    return (extended(shorter, symbol) - longer) * power
