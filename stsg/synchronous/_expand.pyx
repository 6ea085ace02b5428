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
from libc.math cimport log

from stsg._keys cimport extended
from stsg.pitman_yor._restaurants cimport prefetch_dish
from stsg.synchronous._base cimport (
    VARIABLE,
    Base,
    Mixture,
    TreeWord,
    base_of,
    fragment_key,
    include_word,
    is_plain,
    linked_to,
    log_length,
    mixture_for,
    plain_length,
    production_symbol,
    select,
    variable_symbol,
    word_probability,
)
from stsg.synchronous._scorer cimport Variable, Word, string_key


@cython.final
cdef class Expander:
    def __init__(self, Scorer scorer not None, Restaurants restaurants not None):
        self.scorer, self.restaurants = scorer, restaurants
        self.symbols.resize(scorer.pairs.most_string_words + 1)
        self.words.resize(scorer.pairs.most_string_words)
        self.prefixes.resize(scorer.pairs.most_string_words + 1)

    cdef int find(self, int node, Outcomes* found) except -1 nogil:
        found.count, found.node, found.above = 0, node, self.scorer.above[node]
        if self.scorer.span[node].end:
            return self._with_span(node, found)
        return self._without_span(node, found)

    @cython.final
    cdef inline int _with_span(self, int node, Outcomes* found) except -1 nogil:
        """The parent and child rules are at hand, and the merged one is made from them."""
        cdef const Rule* parent = &self.scorer.rules[found.above]
        cdef const Rule* child = &self.scorer.rules[node]
        cdef const Fragment* left = &self.scorer.before[node]
        cdef int at = parent.variables[left.variables].place
        cdef const Symbol* variable = parent.symbols + at
        found.merged = merged_key(parent, child, left, self.scorer.powers.data())
        prefetch_dish(self.restaurants, found.merged)
        found.merged_base = self._merged_base(parent, child, variable.words)
        found.parent_nodes, found.child_nodes = parent.fragment.nodes, child.fragment.nodes

        # Most often no word can change sides, so the present split is the only one.
        cdef uint32_t at_edges = (
            variable[-(at > 0)].code | variable[1].code
            | child.symbols[0].code | child.symbols[child.length - 1].code
        )
        cdef Split* split
        if not select(
            child.fragment.variables > 0, at_edges & 1, parent.word_count + child.word_count > 1
        ):
            split, found.count, found.current = found.splits.data(), 1, 0
            split.parent, split.parent_base = parent.scored.key, parent.scored.base
            split.child, split.child_base = child.scored.key, child.scored.base
            split.span = self.scorer.span[node]
            found.is_plain = (
                found.merged_base.scale + split.parent_base.scale + split.child_base.scale == 0
            )
            return 0

        cdef Cut cut
        cut.parent, cut.child, cut.variable = &parent.fragment, &child.fragment, variable.code
        cut.length = parent.length + child.length - 1
        cut.begin, cut.end = at, at + child.length
        surround(&cut, child.variables, child.fragment.variables, at)
        cdef Symbol* symbols = self.symbols.data()
        cdef const Symbol* sources[2]
        cdef const Symbol* source
        cdef Key prefix = 0
        cdef int i, words = 0
        for i in range(cut.length + 1):
            sources[0] = parent.symbols + i - select(i >= cut.end, child.length - 1, 0)
            sources[1] = child.symbols + i - at
            source = sources[(at <= i) & (i < cut.end)]
            symbols[i].prefix, symbols[i].code = prefix, source.code
            symbols[i].position, symbols[i].words = source.position, words
            prefix = extended(prefix, source.code)
            words += source.code & 1
        return self._list_splits(&cut, found)

    @cython.final
    cdef inline Weight _merged_base(
        self, const Rule* parent, const Rule* child, int first_word
    ) noexcept nogil:
        """Also fills `words`. The child's follow so many of the parent's."""
        cdef const Base* base = &self.scorer.base
        cdef Fragment merged = Fragment(
            0,
            parent.fragment.probability * child.fragment.probability,
            parent.fragment.log_probability + child.fragment.log_probability,
            parent.fragment.backoff + child.fragment.backoff,
            0,
            parent.fragment.words + child.fragment.words,
            parent.fragment.variables + child.fragment.variables - 1,
        )
        cdef Mixture mixture = mixture_for(base, merged.words, merged.backoff)
        cdef Weight weight = Weight(1, 0)
        cdef SharedWord* words = self.words.data()
        cdef Word word
        cdef double other
        cdef int k
        for k in range(parent.word_count):
            word = parent.words[k]
            other = linked_to(base, child.tree_words, child.fragment.words, word.id)
            words[k + select(k >= first_word, child.word_count, 0)] = SharedWord(
                word.linked, other, word.id
            )
            include_word(&weight, word_probability(base, mixture, word.id, word.linked + other))
        for k in range(child.word_count):
            word = child.words[k]
            other = linked_to(base, parent.tree_words, parent.fragment.words, word.id)
            words[first_word + k] = SharedWord(other, word.linked, word.id)
            include_word(&weight, word_probability(base, mixture, word.id, word.linked + other))
        return base_of(base, &merged, parent.word_count + child.word_count, weight)

    @cython.final
    cdef inline int _without_span(self, int node, Outcomes* found) except -1 nogil:
        """The merged rule is at hand. In preorder the child's fragment is a slice of its own."""
        cdef const Rule* rule = &self.scorer.rules[found.above]
        cdef const int32_t* size = self.scorer.pair.size
        cdef const Fragment* whole = &rule.fragment
        cdef const Fragment* left = &self.scorer.before[node]
        cdef const Fragment* right = self.scorer.before.data() + node + size[node]
        if node + size[node] == found.above + size[found.above]:
            right = whole
        cdef int variables = right.variables - left.variables
        cdef Cut cut
        cut.length, cut.begin, cut.end = rule.length, 0, 0
        surround(&cut, rule.variables + left.variables, variables, 0)
        cdef int words = rule.symbols[cut.first_end].words - rule.symbols[cut.last_begin].words
        cdef bint is_parted = cut.first_end - cut.last_begin - words > variables  # by the parent's
        if select(variables > 0, is_parted, rule.word_count == 0):
            return 0

        cdef const Key* powers = self.scorer.powers.data()
        cdef Fragment parent, child
        child.nodes, child.words = right.nodes - left.nodes, right.words - left.words
        child.key = sliced(left.key, right.key, powers[child.nodes])
        child.probability = right.probability / left.probability
        child.log_probability = right.log_probability - left.log_probability
        child.backoff, child.variables = right.backoff - left.backoff, variables
        parent.nodes, parent.words = whole.nodes - child.nodes + 1, whole.words - child.words
        parent.key = whole.key + replaced(
            left.key, production_symbol(VARIABLE), right.key, powers[whole.nodes - right.nodes]
        )
        parent.probability = whole.probability / child.probability
        parent.log_probability = whole.log_probability - child.log_probability
        parent.backoff = whole.backoff - child.backoff
        parent.variables = whole.variables - variables + 1
        cut.parent, cut.child, cut.variable = &parent, &child, variable_symbol(left.variables)
        found.merged, found.merged_base = rule.scored.key, rule.scored.base
        found.parent_nodes, found.child_nodes = parent.nodes, child.nodes

        # The child's variables count from 0, and the parent has one in place of them all.
        cdef Symbol* symbols = self.symbols.data()
        cdef uint32_t later = variable_symbol(right.variables), code, shift
        cdef Key prefix = 0
        cdef int i
        for i in range(cut.length + 1):
            code = rule.symbols[i].code
            symbols[i].prefix, symbols[i].code = prefix, code
            symbols[i].position, symbols[i].words = rule.symbols[i].position, rule.symbols[i].words
            shift = 2 * select(code >= later, variables - 1, left.variables)
            prefix = extended(prefix, code - select((code >= cut.variable) & ~code & 1, shift, 0))
        cdef const TreeWord* tree_words = rule.tree_words + left.words
        cdef Word word
        cdef double inside
        for i in range(rule.word_count):
            word = rule.words[i]
            inside = linked_to(&self.scorer.base, tree_words, child.words, word.id)
            self.words[i] = SharedWord(word.linked - inside, inside, word.id)
        return self._list_splits(&cut, found)

    cdef int _list_splits(self, const Cut* cut, Outcomes* found) except -1 nogil:
        cdef const Symbol* symbols = self.symbols.data()
        cdef size_t words = symbols[cut.length].words, most = words * (words + 1) // 2 + 1
        if found.splits.size() < most:
            found.splits.resize(most)
        cdef Prefix of_all = self._weigh_words(cut, False)
        cdef bint plain = (found.merged_base.scale == 0) & is_plain(
            min(cut.parent.probability * of_all.parent, cut.child.probability * of_all.child)
        )
        if not plain:
            of_all = self._weigh_words(cut, True)
        cdef const Key* powers = self.scorer.powers.data()
        # To begin with, the child has none of the string, and the parent all of it.
        cdef Key parent = fragment_key(cut.parent.key) + symbols[cut.length].prefix
        cdef Key child = fragment_key(cut.child.key)
        cdef Split* split = found.splits.data()
        cdef const Symbol* first
        cdef const Symbol* last
        cdef bint has_variables = cut.child.variables > 0
        cdef int first_begin = select(has_variables, cut.last_begin, 0)
        while first_begin and symbols[first_begin - 1].code & 1:
            first_begin -= 1
        cdef int count = 0, current = -1, begin, end
        for end in range(cut.first_end, cut.length + 1):
            if not (symbols[end - 1].code & 1 | has_variables & (end == cut.first_end)):
                if has_variables:  # the span would have one of the parent's
                    break
                first_begin = end
                continue
            current = select(end == cut.end, count + cut.begin - first_begin, current)
            for begin in range(first_begin, min(cut.last_begin + 1, end)):
                first, last = symbols + begin, symbols + end
                split.parent = parent + replaced(
                    first.prefix, cut.variable, last.prefix, powers[cut.length - end]
                )
                prefetch_dish(self.restaurants, split.parent)
                split.child = child + sliced(first.prefix, last.prefix, powers[end - begin])
                prefetch_dish(self.restaurants, split.child)
                self._weigh_split(cut, split, first, last, of_all, plain)
                split += 1
                count += 1
        found.count, found.current, found.is_plain = count, current, plain
        return 0

    @cython.final
    cdef inline void _weigh_split(
        self,
        const Cut* cut,
        Split* split,
        const Symbol* first,
        const Symbol* end,
        Prefix of_all,
        bint plain,
    ) noexcept nogil:
        """The child takes the merged string's symbols from `first` to before `end`."""
        cdef const Base* base = &self.scorer.base
        cdef Prefix shorter = self.prefixes[first.words], longer = self.prefixes[end.words]
        cdef int words = self.symbols[cut.length].words, taken = end.words - first.words
        split.span = Span(first.position, end.position)
        if plain:
            split.parent_base = Weight(
                cut.parent.probability * of_all.parent * (shorter.parent / longer.parent)
                * plain_length(base, cut.parent, words - taken),
                0,
            )
            split.child_base = Weight(
                cut.child.probability * (longer.child / shorter.child)
                * plain_length(base, cut.child, taken),
                0,
            )
        else:
            split.parent_base = Weight(
                1,
                cut.parent.log_probability + of_all.parent + shorter.parent - longer.parent
                + log_length(base, cut.parent, words - taken),
            )
            split.child_base = Weight(
                1,
                cut.child.log_probability + longer.child - shorter.child
                + log_length(base, cut.child, taken),
            )

    @cython.final
    cdef inline Prefix _weigh_words(self, const Cut* cut, bint in_logs) noexcept nogil:
        """Fills `prefixes`, and returns the last."""
        cdef const Base* base = &self.scorer.base
        cdef Mixture in_parent = mixture_for(base, cut.parent.words, cut.parent.backoff)
        cdef Mixture in_child = mixture_for(base, cut.child.words, cut.child.backoff)
        cdef Prefix prefix = Prefix(not in_logs, not in_logs)
        cdef const SharedWord* word
        cdef double parent, child
        cdef int k
        self.prefixes[0] = prefix
        for k in range(self.symbols[cut.length].words):
            word = &self.words[k]
            parent = word_probability(base, in_parent, word.id, word.parent)
            child = word_probability(base, in_child, word.id, word.child)
            if in_logs:
                prefix = Prefix(prefix.parent + log(parent), prefix.child + log(child))
            else:
                prefix = Prefix(prefix.parent * parent, prefix.child * child)
            self.prefixes[k + 1] = prefix
        return prefix


cdef inline void surround(
    Cut* cut, const Variable* variables, int count, int offset
) noexcept nogil:
    """Note where the child's variables lie. `offset` is added to their places."""
    cdef int last_begin = cut.length, first_end = 1, k
    for k in range(count):
        last_begin = min(last_begin, offset + variables[k].place)
        first_end = max(first_end, offset + variables[k].place + 1)
    cut.last_begin, cut.first_end = last_begin, first_end


cdef inline Key merged_key(
    const Rule* parent, const Rule* child, const Fragment* left, const Key* powers
) noexcept nogil:
    """On both sides the child takes the place of the variable that comes after `left`."""
    cdef int number = left.variables, at = parent.variables[number].place, k, place
    cdef int length = parent.length + child.length - 1
    cdef Key fragment = (
        left.key * powers[child.fragment.nodes] + child.fragment.key
        - extended(left.key, production_symbol(VARIABLE))
    ) * powers[parent.fragment.nodes - left.nodes - 1]
    cdef Key string = (
        parent.symbols[at].prefix * powers[child.length] + string_key(child)
        - parent.symbols[at + 1].prefix
    ) * powers[parent.length - at - 1]
    # The child's variables, and the parent's later ones, get new numbers. A symbol's power is its
    # distance from the end.
    cdef Key of_child = 0, of_later = 0
    for k in range(child.fragment.variables):
        of_child += powers[length - at - child.variables[k].place]
    for k in range(number + 1, parent.fragment.variables):
        place = parent.variables[k].place
        of_later += powers[select(place < at, length, parent.length) - place]
    string += 2 * (of_child * <uint32_t>number + of_later * (child.fragment.variables - 1))
    return parent.scored.key + fragment_key(fragment) + string


cdef inline Key sliced(Key shorter, Key longer, Key power) noexcept nogil:
    """The hash of what lies between two prefixes. `power` is that of its length."""
    return longer - shorter * power


cdef inline Key replaced(Key shorter, uint32_t symbol, Key longer, Key power) noexcept nogil:
    """What a hash gains if one symbol replaces that slice. `power` is that of the length after."""
    return (extended(shorter, symbol) - longer) * power
