"""Reads the rules of a derivation, with their keys and base probabilities.

Whether the next node or symbol is a variable is a coin toss, and a processor that guesses wrong
loses more time than either case takes. So the walks here do not branch on it: they write for both
cases, and only what is counted lasts.
"""

cimport cython
from libc.stdint cimport uint64_t

from stsg._keys cimport extended, fill_powers, prefetch
from stsg.synchronous._base cimport (
    VARIABLE,
    Mixture,
    Production,
    base_of,
    fragment_key,
    include_word,
    linked_to,
    mixture_for,
    production_symbol,
    select,
    variable_symbol,
    word_probability,
    word_symbol,
)
from stsg.synchronous._pairs cimport prefetch_items
from stsg.synchronous._word_pairs cimport Cells, cell_of, given_key, word_key


@cython.final
cdef class Scorer:
    def __init__(self, Pairs pairs not None, tables, derivations):
        self._prepare(pairs, BaseDistribution(pairs, tables), tables.production, derivations)

    cdef Scorer twin(self):
        cdef Scorer twin = Scorer.__new__(Scorer)
        twin._prepare(self.pairs, self.distribution, self.all_productions, self.derivations)
        return twin

    cdef int _prepare(
        self, Pairs pairs, BaseDistribution distribution, const int32_t[::1] production, derivations
    ) except -1:
        self.pairs, self.derivations = pairs, derivations
        self.all_spans = pairs.spans_in(derivations)
        self.distribution, self.base = distribution, distribution.base
        self.all_productions = production
        fill_powers(self.powers, max(pairs.most_string_words, pairs.most_nodes))
        self.rules.resize(pairs.most_nodes)
        self.above.resize(pairs.most_nodes)
        self.before.resize(pairs.most_nodes)
        self.roots.resize(pairs.most_nodes)
        self._openings.resize(pairs.most_string_words + 1)
        # All of a pair's rules fit in a quarter. They are packed again when half is used.
        room = 4 * (3 * pairs.most_nodes + pairs.most_string_words)
        self._tree_words.resize(room)
        self._variables.resize(room)
        self._symbols.resize(room)
        self._words.resize(room)
        return 0

    cdef int load(self, int64_t index) noexcept nogil:
        self.pair = self.pairs.at(index)
        self.span = self.all_spans + self.pair.first_node
        self.production = &self.all_productions[self.pair.first_node]
        return self._read_all()

    cdef int list_roots(self) noexcept nogil:
        cdef int32_t* roots = self.roots.data()
        cdef int nodes = self.pair.nodes, node, count = 0
        for node in range(nodes):
            roots[count] = node
            count += self.span[node].end != 0
        return count

    cdef void set_span(self, int node, Span span) noexcept nogil:
        self.span[node] = span
        self._read(self.above[node])
        if span.end:
            self._read(node)

    cdef void exchange_spans(self, int one, int other) noexcept nogil:
        cdef Span span = self.span[one]
        self.span[one] = self.span[other]
        self.set_span(other, span)
        self._read(one)

    cdef Weight crossed_base(self, const Rule* rule, const Rule* other) noexcept nogil:
        cdef const Base* base = &self.base
        cdef Mixture mixture = mixture_for(base, rule.fragment.words, rule.fragment.backoff)
        cdef Weight weight = Weight(1, 0)
        cdef double linked
        cdef int k
        for k in range(other.word_count):
            linked = linked_to(base, rule.tree_words, rule.fragment.words, other.words[k].id)
            include_word(&weight, word_probability(base, mixture, other.words[k].id, linked))
        return base_of(base, &rule.fragment, other.word_count, weight)

    cdef void prefetch_pair(self, int64_t index) noexcept nogil:
        cdef Pair pair = self.pairs.at(index)
        prefetch_items(pair.label, pair.nodes)
        prefetch_items(pair.size, pair.nodes)
        prefetch_items(pair.word, pair.nodes)
        prefetch_items(self.all_spans + pair.first_node, pair.nodes)
        prefetch_items(&self.all_productions[pair.first_node], pair.nodes)
        prefetch_items(pair.string, pair.length)
        prefetch_items(pair.link_string, pair.links)
        prefetch_items(pair.link_tree, pair.links)

    cdef void prefetch_bases(self, int64_t index) noexcept nogil:
        cdef Pair pair = self.pairs.at(index)
        cdef const int32_t* production = &self.all_productions[pair.first_node]
        cdef int at
        for at in range(pair.nodes):
            prefetch(&self.base.productions[production[at]].probability)
            prefetch(&self.base.productions[production[at]].word)  # perhaps in the next line
        for at in range(pair.length):
            prefetch(self.base.string_word + pair.string[at])
        if self.base.lexical:
            prefetch_lexicon(&pair, &self.base.linked, self._tree_words.data())

    cdef int _read_all(self) noexcept nogil:
        """The bases come last, so that the lexicon's cells have arrived."""
        cdef int count = self.list_roots(), k
        self._used = 0
        for k in range(count):
            self._read_fragment(self.roots[k])
            self._read_string(self.roots[k])
        for k in range(count):
            self._weigh(&self.rules[self.roots[k]])
        return count

    cdef void _read(self, int root) noexcept nogil:
        if 2 * self._used > self._symbols.size():
            self._read_all()
            return
        self._read_fragment(root)
        self._read_string(root)
        self._weigh(&self.rules[root])

    @cython.final
    cdef inline void _read_fragment(self, int root) noexcept nogil:
        """Also sets the openings, which reading the string clears."""
        cdef Rule* rule = &self.rules[root]
        cdef TreeWord* tree_words = self._tree_words.data() + self._used
        cdef Variable* variables = self._variables.data() + self._used
        cdef int node = root + 1, end = root + self.pair.size[root]
        cdef int32_t production = self.production[root]
        cdef const Production* part = self.base.productions + production
        cdef Fragment* after = &self.before[node] if node < end else &rule.fragment
        cdef const Fragment* before
        cdef Span span
        cdef bint is_variable
        rule.tree_words, rule.variables, tree_words[0] = tree_words, variables, part.word
        after[0] = Fragment(
            extended(0, production_symbol(production)),
            part.probability, part.log_probability, part.backoff, 1, part.word != 0, 0,
        )
        while node < end:
            before, span, self.above[node] = after, self.span[node], root
            is_variable = span.end != 0
            production = select(is_variable, VARIABLE, self.production[node])
            part = self.base.productions + production
            tree_words[before.words], variables[before.variables].node = part.word, node
            self._openings[select(is_variable, span.begin + 1, 0)] = Opening(
                variable_symbol(before.variables), span.end
            )
            node += select(is_variable, self.pair.size[node], 1)
            after = &self.before[node] if node < end else &rule.fragment
            after[0] = Fragment(
                extended(before.key, production_symbol(production)),
                before.probability * part.probability,
                before.log_probability + part.log_probability,
                before.backoff + part.backoff,
                before.nodes + 1,
                before.words + (part.word != 0),
                before.variables + is_variable,
            )

    @cython.final
    cdef inline void _read_string(self, int root) noexcept nogil:
        cdef Rule* rule = &self.rules[root]
        cdef Symbol* symbols = self._symbols.data() + self._used
        cdef Word* words = self._words.data() + self._used
        cdef int position = self.span[root].begin, end = self.span[root].end
        cdef int length = 0, count = 0, spare = rule.fragment.variables
        cdef uint32_t code
        cdef Opening opening
        cdef bint is_word
        cdef Key key = 0
        while position < end:
            opening = self._openings[position + 1]
            self._openings[position + 1] = Opening(0, 0)
            is_word = opening.end == 0
            code = select(is_word, word_symbol(self.pair.string[position]), opening.code)
            symbols[length].prefix, symbols[length].code = key, code
            symbols[length].position, symbols[length].words = position, count
            rule.variables[select(is_word, spare, (code >> 1) - 1)].place = length
            words[count].id = code >> 1
            key = extended(key, code)
            length += 1
            count += is_word
            position = max(position + 1, opening.end)
        symbols[length].prefix, symbols[length].code = key, 0
        symbols[length].position, symbols[length].words = end, count
        rule.symbols, rule.words, rule.length, rule.word_count = symbols, words, length, count
        rule.scored.key = fragment_key(rule.fragment.key) + key
        rule.scored.label = self.pair.label[root]
        self._used += max(length, rule.fragment.words) + 1

    @cython.final
    cdef inline void _weigh(self, Rule* rule) noexcept nogil:
        cdef const Base* base = &self.base
        cdef Mixture mixture = mixture_for(base, rule.fragment.words, rule.fragment.backoff)
        cdef Weight weight = Weight(1, 0)
        cdef Word* word
        cdef int k
        for k in range(rule.word_count):
            word = rule.words + k
            word.linked = linked_to(base, rule.tree_words, rule.fragment.words, word.id)
            include_word(&weight, word_probability(base, mixture, word.id, word.linked))
        rule.scored.base = base_of(base, &rule.fragment, rule.word_count, weight)


cdef void prefetch_lexicon(const Pair* pair, const Cells* table, TreeWord* scratch) noexcept nogil:
    """The cells of the pair's linked words: the sampler is sure to need them, and most are rare."""
    cdef int node, link, words = 0
    cdef uint64_t key
    for node in range(pair.nodes):
        scratch[words] = given_key(pair.word[node])
        words += pair.word[node] >= 0
    for link in range(pair.links):
        key = scratch[pair.link_tree[link]] + word_key(pair.string[pair.link_string[link]])
        prefetch(
            table.cells + cell_of(table, key, table.buckets[key >> table.bucket_shift].displacement)
        )
