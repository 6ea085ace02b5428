"""Cube pruning. See _cube.pxd."""

cimport cython
from libc.stdint cimport uint64_t
from libcpp.algorithm cimport pop_heap, push_heap, sort

from decoder_io.decoder._options cimport COPIED, GLUE, LOOSE, MISLABELLED, Option
from decoder_io.decoder._types cimport NONE, index_in, only, score_key
from decoder_io.decoder.features._stateful cimport EMPTY, StatefulFeature, append
from stsg._keys cimport prefetch


ctypedef fused Item:
    Arc
    Candidate
    Hypothesis
    Joined


cdef inline Item* grown(vector[Item]& items) except NULL nogil:
    """A new last item to fill in. Copying one that was only just written stalls the processor."""
    items.emplace_back()
    return &items.back()


cdef inline bint comes_first(const Hypothesis& a, const Hypothesis& b) noexcept nogil:
    if a.label != b.label:
        return a.label < b.label
    return a.score > b.score or (a.score == b.score and a.first_arc < b.first_arc)


@cython.final
cdef class Cube:
    def __init__(self, Options options):
        self.options, self.features = options, options.stateful.size()

    cdef void clear(self) noexcept nogil:
        self.hypotheses.clear()
        self.arcs.clear()
        self.joined.clear()
        self.edges.clear()
        self.choices.clear()

    cdef int add_edge(
        self, Range options, const Range* tails, int arity, float glue
    ) except -1 nogil:
        return self.open_edge(Edge(arity, glue, 0, 0, 0, NONE, NONE, self.span), options, tails)

    cdef int add_loose_edge(
        self, Range options, const Range* tails, int arity, bint mislabelled
    ) except -1 nogil:
        cdef Edge edge = Edge(arity, 0, 0, 1, mislabelled, NONE, NONE, self.span)
        return self.open_edge(edge, options, tails)

    cdef int add_copy(self, int option, int word, int label, float cost) except -1 nogil:
        return self.open_edge(Edge(0, 0, cost, 0, 0, word, label, self.span), only(option), NULL)

    cdef inline void expect(self, int option) noexcept nogil:
        """Starts to fetch an option's parts from memory, where the search spends most time."""
        cdef Range parts = self.options.options[option].parts
        prefetch(self.options.parts.data() + parts.first)
        prefetch(self.options.parts.data() + parts.end - 1)

    cdef int fill(self, int pop_limit, Grouping grouping, Range* cell) except -1 nogil:
        """Turns the edges added since the last call into hypotheses."""
        cdef Candidate best
        cdef int popped, arity, ends, dimension, i, choice, pops = 0
        cdef int* chosen
        cell.first = self.hypotheses.size()
        for i in range(<int>self.open_edges.size()):
            self.expect(self.open_choices[self.open_edges[i].corner])
        for i in range(<int>self.open_edges.size()):
            self.offer(i, self.open_edges[i].corner, 0)
        self.recombination.assign(512 if pop_limit > 40 else 128, NONE)
        while not self.heap.empty():
            popped = index_in(self.heap.front())
            best = self.candidates[popped]
            arity, ends = self.open_edges[best.edge].edge.arity, self.open_edges[best.edge].ends
            self.expect(min(self.open_choices[best.choice] + 1, self.open_choices[ends] - 1))
            self.make_room(cell.first)
            self.accept(popped, grouping)
            pops += 1
            if pops == pop_limit:
                break
            pop_heap(self.heap.begin(), self.heap.end())
            self.heap.pop_back()
            # Never going back to an earlier dimension reaches each choice exactly once.
            for dimension in range(best.dimension, arity + 1):
                chosen = self.open_choices.data()
                if chosen[best.choice + dimension] + 1 < chosen[ends + dimension]:
                    choice = self.new_choice(arity)
                    chosen = self.open_choices.data()
                    for i in range(arity + 1):
                        chosen[choice + i] = chosen[best.choice + i] + (i == dimension)
                    self.offer(best.edge, choice, dimension)
        cell.end = self.hypotheses.size()
        sort(self.hypotheses.begin() + cell.first, self.hypotheses.end(), comes_first)
        self.open_edges.clear()
        self.candidates.clear()
        self.open_joined.clear()
        self.heap.clear()
        self.choices_used = 0
        return 0

    cdef int open_edge(self, Edge edge, Range options, const Range* tails) except -1 nogil:
        cdef int i, corner = self.new_choice(edge.arity), ends = self.new_choice(edge.arity)
        cdef const float* weights = self.options.own_weights
        cdef float score = weights[<int>GLUE] * edge.glue + weights[<int>COPIED] * edge.copied
        score += weights[<int>LOOSE] * edge.loose + weights[<int>MISLABELLED] * edge.mislabelled
        self.open_edges.push_back(OpenEdge(edge, score, corner, ends, NONE))
        self.open_choices[corner], self.open_choices[ends] = options.first, options.end
        for i in range(edge.arity):
            self.open_choices[corner + 1 + i] = tails[i].first
            self.open_choices[ends + 1 + i] = tails[i].end
        prefetch(&self.options.options[options.first])
        return 0

    cdef inline int new_choice(self, int arity) except -1 nogil:
        cdef int choice = self.choices_used
        self.choices_used += 1 + arity
        if <size_t>self.choices_used > self.open_choices.size():
            self.open_choices.resize(2 * <size_t>self.choices_used)
        return choice

    cdef int offer(self, int edge, int choice, int dimension) except -1 nogil:
        """Scores a choice, stateful features included, and queues it."""
        cdef const int* chosen = &self.open_choices[choice]
        cdef const Option* option = &self.options.options[chosen[0]]
        cdef const int64_t* parts = self.options.parts.data()
        cdef const Hypothesis* tail
        cdef Joined* joined
        cdef State whole, more
        cdef float score = option.score, added = 0, change
        cdef int f, part
        prefetch(option + 1)
        for f in range(self.features):
            whole, change = EMPTY, 0
            part = option.parts.first
            while part < option.parts.end:
                if parts[part] == NONE:
                    more = parts[part + 1 + f]
                else:
                    tail = &self.hypotheses[chosen[1 + parts[part]]]
                    more = self.joined[tail.joined + f].state
                    if f == 0:
                        score += tail.score
                change += append(<StatefulFeature>self.options.stateful[f], &whole, more)
                part += 1 + self.features
            added += self.options.stateful_weights[f] * change
            joined = grown(self.open_joined)
            joined.state, joined.change = whole, change
        score += added + self.open_edges[edge].score
        self.heap.push_back(score_key(score, self.candidates.size()))
        push_heap(self.heap.begin(), self.heap.end())
        cdef Candidate* new = grown(self.candidates)
        new.score, new.edge, new.choice, new.dimension = score, edge, choice, dimension
        return 0

    cdef int accept(self, int candidate, Grouping grouping) except -1 nogil:
        """Adds the candidate's arc to the hypothesis that it recombines with, or to a new one."""
        cdef float score = self.candidates[candidate].score
        cdef OpenEdge* edge = &self.open_edges[self.candidates[candidate].edge]
        cdef const int* chosen = &self.open_choices[self.candidates[candidate].choice]
        cdef Joined* joined = &self.open_joined[candidate * self.features]
        cdef int i, label = 0
        if grouping == BY_LABEL_AND_STATES:
            label = edge.edge.label
            if label == NONE:
                label = self.options.options[chosen[0]].label
        elif grouping == ALL_TOGETHER:
            for i in range(self.features):
                joined[i].state = EMPTY
        if edge.kept == NONE:
            edge.kept = self.edges.size()
            self.edges.push_back(edge.edge)

        cdef int* found = self.find(label, joined)
        cdef Hypothesis* hypothesis
        if found[0] == NONE:
            found[0] = self.hypotheses.size()
            hypothesis = grown(self.hypotheses)
            hypothesis.score, hypothesis.label = score, label
            hypothesis.first_arc, hypothesis.joined = NONE, self.joined.size()
        hypothesis = &self.hypotheses[found[0]]
        cdef Arc* arc = grown(self.arcs)
        arc.score, arc.edge = score, edge.kept
        arc.choice, arc.next = self.choices.size(), hypothesis.first_arc
        hypothesis.first_arc = self.arcs.size() - 1
        hypothesis.score = max(hypothesis.score, score)
        for i in range(edge.edge.arity + 1):
            self.choices.push_back(chosen[i])
        for i in range(self.features):
            self.joined.push_back(joined[i])
        return 0

    cdef inline int* find(self, int label, const Joined* joined) noexcept nogil:
        """The slot in `recombination` that has this hypothesis, or should."""
        cdef uint64_t key = label * 0xBF58476D1CE4E5B9ULL, difference
        cdef const Hypothesis* other
        cdef int f
        for f in range(self.features):
            key = (key + joined[f].state) * 0x9E3779B97F4A7C15ULL
        cdef size_t mask = self.recombination.size() - 1, slot = key >> 40 & mask
        while self.recombination[slot] != NONE:
            other = &self.hypotheses[self.recombination[slot]]
            difference = other.label ^ label
            for f in range(self.features):
                difference |= self.joined[other.joined + f].state ^ joined[f].state
            if not difference:
                break
            slot = (slot + 1) & mask
        return &self.recombination[slot]

    cdef inline int make_room(self, int first) except -1 nogil:
        """Keeps `recombination`, which holds the hypotheses from `first` on, mostly empty."""
        cdef int i
        if 3 * (self.hypotheses.size() - first) > self.recombination.size():
            self.recombination.assign(4 * self.recombination.size(), NONE)
            for i in range(first, <int>self.hypotheses.size()):
                self.find(self.hypotheses[i].label, &self.joined[self.hypotheses[i].joined])[0] = i
        return 0
