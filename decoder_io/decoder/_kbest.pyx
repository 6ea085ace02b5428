"""The best distinct translations in a graph of hypotheses (Huang & Chiang 2005, algorithm 3).

Every hypothesis keeps only the best derivation of each string, so the many derivations that
composed rules give one string cost little.
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libcpp.algorithm cimport make_heap, pop_heap, push_heap
from libcpp.vector cimport vector

from decoder_io.decoder._cube cimport Arc, Cube, Edge, Joined
from decoder_io.decoder._options cimport (
    COPIED,
    GLUE,
    LM_UNKNOWN,
    LOOSE,
    MISLABELLED,
    RULES,
    WORDS,
    Option,
    Options,
    place_of_stateful,
)
from decoder_io.decoder._types cimport NONE, index_in, score_key
from stsg._key_index cimport KeyIndex
from stsg._keys cimport Key, prefetch
from stsg._random cimport scramble

import numpy as np

cdef uint64_t HASH_BASE = 0x9E3779B97F4A7C15ULL

cdef struct Derivation:
    float score
    int arc
    int ranks  # in `ranks`, the rank of each tail's derivation
    int dimension  # the last one advanced
    uint64_t hash  # a polynomial in its words
    uint64_t shift  # HASH_BASE to the power of their number


@cython.final
cdef class Lists:
    """Gathers the n-best lists of the sentences that a cube decodes."""

    cdef Cube cube
    cdef Options options
    cdef vector[Derivation] derivations
    cdef vector[int] ranks
    # A vertex is a hypothesis that has been asked for a derivation. These are reused.
    cdef vector[int] vertex_of
    cdef vector[int] last_popped  # whose successors are yet to be queued, or NONE
    cdef vector[vector[int64_t]] heaps  # of derivations that may come next
    cdef vector[vector[int]] found  # by rank
    cdef KeyIndex strings  # those found, each with its vertex

    cdef vector[int] list_sizes, lengths, words, rule_counts, rules, steps
    cdef vector[float] features
    cdef vector[double] totals

    def __init__(self, Cube cube):
        self.cube, self.options = cube, cube.options

    def gather(self, int size, bint trace):
        """Adds the list of the sentence just decoded, whose goal is the last hypothesis."""
        cdef int rank = 0, goal = self.cube.hypotheses.size() - 1, derivation
        cdef size_t written, used
        cdef double total
        self.strings = KeyIndex(min(8 * size, goal))
        with nogil:
            self.derivations.clear()
            self.ranks.clear()
            self.last_popped.clear()
            self.vertex_of.assign(goal + 1, NONE)
            while rank < size and self.reach(goal, rank):
                derivation = self.found[self.vertex_of[goal]][rank]
                self.totals.assign(self.options.weights.size(), 0)
                written, used = self.words.size(), self.rules.size()
                self.write(derivation)
                self.lengths.push_back(self.words.size() - written)
                self.rule_counts.push_back(self.rules.size() - used)
                for total in self.totals:
                    self.features.push_back(total)
                if trace:
                    self.trace(derivation)
                rank += 1
            self.list_sizes.push_back(rank)

    def arrays(self):
        """List sizes; the translations' lengths, words, features and rules; and their steps."""
        return (
            copy_of(self.list_sizes.data(), self.list_sizes.size(), np.int32),
            copy_of(self.lengths.data(), self.lengths.size(), np.int32),
            copy_of(self.words.data(), self.words.size(), np.int32),
            copy_of(self.features.data(), self.features.size(), np.float32),
            copy_of(self.rule_counts.data(), self.rule_counts.size(), np.int32),
            copy_of(self.rules.data(), self.rules.size(), np.int32),
            copy_of(self.steps.data(), self.steps.size(), np.int32),
        )

    cdef int reach(self, int hypothesis, size_t rank) except -1 nogil:
        """Whether the hypothesis has a derivation of this rank, which is then in `found`."""
        cdef int vertex = self.vertex_of[hypothesis], derivation, known
        cdef uint64_t hash
        if vertex == NONE:
            vertex = self.open_vertex(hypothesis)
        while self.found[vertex].size() <= rank:
            if self.last_popped[vertex] != NONE:
                self.queue_successors(vertex, self.last_popped[vertex])
                self.last_popped[vertex] = NONE
            if self.heaps[vertex].empty():
                return False
            pop_heap(self.heaps[vertex].begin(), self.heaps[vertex].end())
            derivation = index_in(self.heaps[vertex].back())
            self.heaps[vertex].pop_back()
            self.last_popped[vertex] = derivation
            self.hash_words(derivation)
            hash = scramble(scramble(self.derivations[derivation].hash) + vertex)
            known = self.strings.count
            if self.strings.number(<Key>hash << 64) == known:
                self.found[vertex].push_back(derivation)
        return True

    cdef int open_vertex(self, int hypothesis) except -1 nogil:
        cdef int vertex = self.last_popped.size(), arc = self.cube.hypotheses[hypothesis].first_arc
        cdef const Arc* way
        self.vertex_of[hypothesis] = vertex
        self.last_popped.push_back(NONE)
        if self.heaps.size() < self.last_popped.size():
            self.heaps.resize(vertex + 1)
            self.found.resize(vertex + 1)
        self.heaps[vertex].clear()
        self.found[vertex].clear()
        while arc != NONE:
            way = &self.cube.arcs[arc]
            prefetch(&self.options.options[self.cube.choices[way.choice]])
            self.heaps[vertex].push_back(score_key(way.score, self.derivations.size()))
            self.derivations.push_back(Derivation(way.score, arc, self.ranks.size(), 0, 0, 0))
            self.ranks.resize(self.ranks.size() + self.cube.edges[way.edge].arity)
            arc = way.next
        make_heap(self.heaps[vertex].begin(), self.heaps[vertex].end())
        return vertex

    cdef int queue_successors(self, int vertex, int derivation) except -1 nogil:
        cdef Derivation old = self.derivations[derivation], new
        cdef const Arc* arc = &self.cube.arcs[old.arc]
        cdef int dimension, i, tail, rank, arity = self.cube.edges[arc.edge].arity
        cdef const int* found
        for dimension in range(old.dimension, arity):
            tail = self.cube.choices[arc.choice + 1 + dimension]
            rank = self.ranks[old.ranks + dimension]
            if not self.reach(tail, rank + 1):
                continue
            found = self.found[self.vertex_of[tail]].data()
            new = Derivation(old.score, old.arc, self.ranks.size(), dimension, 0, 0)
            new.score += (
                self.derivations[found[rank + 1]].score - self.derivations[found[rank]].score
            )
            for i in range(arity):
                self.ranks.push_back(self.ranks[old.ranks + i] + (i == dimension))
            self.heaps[vertex].push_back(score_key(new.score, self.derivations.size()))
            push_heap(self.heaps[vertex].begin(), self.heaps[vertex].end())
            self.derivations.push_back(new)
        return 0

    cdef int below(self, int derivation, int variable) except -1 nogil:
        """The derivation that fills a variable."""
        cdef const Arc* arc = &self.cube.arcs[self.derivations[derivation].arc]
        cdef int tail = self.cube.choices[arc.choice + 1 + variable]
        cdef int rank = self.ranks[self.derivations[derivation].ranks + variable]
        if self.vertex_of[tail] == NONE:
            self.reach(tail, rank)
        return self.found[self.vertex_of[tail]][rank]

    cdef int target_side(self, int derivation, const int** symbols) noexcept nogil:
        """Points at the words and ~variables of the derivation's top, and returns how many."""
        cdef const Arc* arc = &self.cube.arcs[self.derivations[derivation].arc]
        cdef const Edge* edge = &self.cube.edges[arc.edge]
        cdef int rule = self.options.options[self.cube.choices[arc.choice]].rule
        if rule != NONE:
            symbols[0] = <const int*>&self.options.target[0] + self.options.target_start[rule]
            return self.options.target_start[rule + 1] - self.options.target_start[rule]
        if edge.copied_word != NONE:
            symbols[0] = &edge.copied_word
            return 1
        symbols[0] = IN_ORDER
        return edge.arity

    cdef int hash_words(self, int derivation) except -1 nogil:
        cdef const int* symbols
        cdef uint64_t hash = 0, shift = 1
        cdef int i, part
        for i in range(self.target_side(derivation, &symbols)):
            if symbols[i] >= 0:
                hash = hash * HASH_BASE + scramble(symbols[i])
                shift *= HASH_BASE
            else:
                part = self.below(derivation, ~symbols[i])
                hash = hash * self.derivations[part].shift + self.derivations[part].hash
                shift *= self.derivations[part].shift
        self.derivations[derivation].hash = hash
        self.derivations[derivation].shift = shift
        return 0

    cdef int write(self, int derivation) except -1 nogil:
        """Appends the derivation's words and rules, and adds its features to `totals`."""
        cdef const Arc* arc = &self.cube.arcs[self.derivations[derivation].arc]
        cdef const Option* option = &self.options.options[self.cube.choices[arc.choice]]
        cdef const Edge* edge = &self.cube.edges[arc.edge]
        cdef double* own = &self.totals[self.options.columns.size()]
        cdef const int* symbols
        cdef const Joined* joined = &self.cube.joined[
            self.derivations[derivation].arc * self.cube.features
        ]
        cdef int i
        for i in range(self.cube.features):
            own[place_of_stateful(i)] += joined[i].change + self.options.values[option.values + i]
        own[<int>LM_UNKNOWN] += option.unknown_to_lm
        own[<int>WORDS] += option.words
        own[<int>GLUE] += edge.glue
        own[<int>COPIED] += edge.copied
        own[<int>LOOSE] += edge.loose
        own[<int>MISLABELLED] += edge.mislabelled
        if option.rule != NONE:
            own[<int>RULES] += 1
            self.rules.push_back(option.rule)
            for i in range(<int>self.options.columns.size()):
                self.totals[i] += self.options.columns[i][option.rule]
        for i in range(self.target_side(derivation, &symbols)):
            if symbols[i] >= 0:
                self.words.push_back(symbols[i])
            else:
                self.write(self.below(derivation, ~symbols[i]))
        return 0

    cdef int trace(self, int derivation) except -1 nogil:
        """Appends (rule, copied word, arity, first word, end) for each step, in preorder."""
        cdef const Arc* arc = &self.cube.arcs[self.derivations[derivation].arc]
        cdef const Edge* edge = &self.cube.edges[arc.edge]
        cdef int i
        self.steps.push_back(self.options.options[self.cube.choices[arc.choice]].rule)
        self.steps.push_back(edge.copied_word)
        self.steps.push_back(edge.arity)
        self.steps.push_back(edge.span.first)
        self.steps.push_back(edge.span.end)
        for i in range(edge.arity):
            self.trace(self.below(derivation, i))
        return 0


cdef int[2] IN_ORDER = [~0, ~1]


cdef copy_of(const void* items, size_t count, dtype):
    return np.frombuffer((<const char*>items)[:4 * count] if count else b"", dtype)
