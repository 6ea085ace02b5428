"""String-to-tree: a cell for each span, filled from the rules that best cover it.

A span is matched in two stages, each of which keeps only its best. The first ignores labels. It
finds *matches*: a source side, with a cell for each of its variables. A match is scored as if it
could take its best rule and each cell's best hypothesis. The second stage goes through the
matches' labels, best first, and stops where that bound shows that nothing better is left. So the
cost of a span hardly depends on how many ways the grammar has to label a source side.

Starts go from right to left (Sennrich 2014), so everything after a source side's first symbol is
known. What can follow a trie node at a position does not depend on where the match began, so it
is worked out once, as a Rest. Its best scores let the first stage leave a beginning at once if no
ending can save it.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport nth_element, sort
from libcpp.vector cimport vector

from decoder_io.decoder._cube cimport BY_LABEL_AND_STATES, BY_STATES
from decoder_io.decoder._options cimport CONCATENATE, ENCLOSE, FINISH, START
from decoder_io.decoder._parse cimport Parser, pops_for
from decoder_io.decoder._rules cimport ROOT, Branch
from decoder_io.decoder._types cimport NONE, Range, index_in, only, score_in, score_key
from stsg._keys cimport prefetch
from stsg.synchronous._compose cimport VARIABLE, WORD

cdef enum:
    FULL_CELLS_A_WORD = 5  # where an input has more cells, they share that many pop limits
    MOST_CELLS = 200_000  # for one input; beyond that its spans are narrower
    MOST_STEPS = 1_000_000  # then the rests are forgotten, most of which lie too far to the right

# Taken off a match's score for each variable after the second. Such source sides can be laid over a
# span in very many ways, few of which fit their labels, and would crowd out all other matches.
cdef float MISFIT = 2

# The hypotheses of one span and label.
cdef struct Stack:
    Range hypotheses
    int start

# What a cell offers a variable of one label.
cdef struct Filler:
    float best  # or -INFINITY
    int stack

# The ways to finish a source side from one trie node and position.
cdef struct Rest:
    int at  # NONE at a leaf of the trie, where it does not matter
    int ending  # the Branch of the rules that end here, or NONE
    Range steps  # shortest first
    Range best  # in `best`: by the number of words covered, the best rule and hypotheses

# One symbol of a source side: a word, or a variable over a cell.
cdef struct Step:
    int length
    int cell  # NONE for a word
    float score
    int rest
    Range best  # the rest's

cdef struct Match:
    int branch
    float score  # of its cells
    Range cells  # in `match_cells`

# A match with a stack for each variable.
cdef struct Labelled:
    Range options
    Range stacks  # in `labelled_stacks`

# The `limit` best of many numbered items, as their score_key.
cdef struct Selection:
    vector[int64_t] keys
    size_t limit
    float threshold  # an item must score more to be among them


cdef inline void restart(Selection* selection) noexcept nogil:
    selection.keys.clear()
    selection.threshold = -INFINITY


cdef inline void prune(Selection* selection) noexcept nogil:
    cdef vector[int64_t].iterator first = selection.keys.begin()
    if selection.keys.size() > selection.limit:
        nth_element(first, first + selection.limit, selection.keys.end())
        selection.threshold = score_in(~selection.keys[selection.limit])
        selection.keys.resize(selection.limit)


cdef inline int consider(Selection* selection, float score, int index) except -1 nogil:
    selection.keys.push_back(~score_key(score, index))  # so that the best sorts first
    if selection.keys.size() >= 2 * selection.limit:
        prune(selection)
    return 0


cdef inline void finish(Selection* selection) noexcept nogil:
    prune(selection)
    sort(selection.keys.begin(), selection.keys.end())


@cython.final
cdef class ChartParser(Parser):
    cdef int max_span, labels, root_label
    cdef vector[int] unknown_labels  # those that a copied word may have
    cdef vector[float] unknown_costs

    cdef const int32_t* words
    cdef int span, pops  # this input's max_span and pop_limit
    cdef int horizon  # the furthest end for the current start
    cdef vector[Stack] stacks
    cdef vector[vector[int]] ending_at  # stacks, by end
    cdef vector[Range] prefixes  # the glued hypotheses, by end
    # Only cells that start within a span of the current start are kept: see cell_at.
    cdef vector[float] cell_best
    cdef vector[Filler] fillers  # by cell and label

    cdef vector[Rest] rests
    cdef vector[float] best
    cdef vector[Step] steps
    cdef vector[Step] open_steps  # of the rests being worked out, above those from the trie's root
    # Each trie node in `visited` has a ring of `ring_size` rests in `rings`, by position.
    cdef vector[int] ring_of, rings, visited
    cdef int ring_size

    cdef vector[int] path  # the cells or stacks of the variables so far
    cdef vector[Match] matches
    cdef vector[Labelled] labelled
    cdef vector[int] match_cells, labelled_stacks
    cdef Selection best_matches, best_labelled

    def __init__(self, cube, source, rules):
        super().__init__(cube, source, rules)
        grammar = source.decoder.grammar
        self.max_span = min(source.decoder.settings.max_span, MOST_CELLS)
        self.labels, self.root_label = len(grammar.labels) + 1, grammar.root_label
        self.unknown_labels = list(grammar.copy_costs)
        self.unknown_costs = list(grammar.copy_costs.values())

    cdef int add_goal_edges(self, int64_t first, int length) except -1 nogil:
        cdef int start, end, stack
        self.begin(first, length)
        for start in range(length - 1, -1, -1):
            if self.steps.size() > MOST_STEPS:
                self.forget_rests()
            self.horizon = min(length, start + self.span)
            self.open_steps.clear()
            self.add_step(self.rules.child(ROOT, WORD, self.words[start]), start, 1, NONE)
            for end in range(start + 1, self.horizon + 1):
                self.cube.span = Range(start, end)
                if not self.add_rules(end - start) and end == start + 1:
                    self.add_copies(first + start)
                self.fill_cell(start, end)

        self.glue_prefixes(length)
        if self.root_label != NONE and length == self.span:
            stack = self.fillers_of(self.cell_at(0, length))[self.root_label].stack
            if stack != NONE:
                self.cube.add_edge(only(ENCLOSE), &self.stacks[stack].hypotheses, 1, 0)
        return self.cube.add_edge(only(FINISH), &self.prefixes[length], 1, 0)

    cdef int begin(self, int64_t first, int length) except -1 nogil:
        self.words = &self.word[first]
        self.span = min(self.max_span, length, <int>MOST_CELLS // length)
        cdef int cells = (2 * length - self.span + 1) * self.span // 2
        self.pops = min(
            pops_for(self.pop_limit, cells + length),
            1 + (self.pop_limit * FULL_CELLS_A_WORD * length - 1) // cells,
        )
        self.stacks.clear()
        self.ending_at.clear()
        self.ending_at.resize(length + 1)
        self.cell_best.resize(self.span * self.span)
        self.fillers.resize(self.cell_best.size() * self.labels)
        self.path.resize(self.span)
        self.forget_rests()
        self.ring_size = 1
        while self.ring_size < self.span:
            self.ring_size *= 2
        return 0

    cdef inline int cell_at(self, int start, int length) noexcept nogil:
        return start % self.span * self.span + length - 1

    cdef inline Filler* fillers_of(self, int cell) noexcept nogil:
        return &self.fillers[<size_t>cell * self.labels]

    # Rests

    cdef void forget_rests(self) noexcept nogil:
        cdef int node
        for node in self.visited:
            self.ring_of[node] = NONE
        self.visited.clear()
        self.rings.clear()
        self.rests.clear()
        self.best.clear()
        self.steps.clear()

    cdef inline int add_step(self, int node, int at, int length, int cell) except -1 nogil:
        """Opens the step into this trie node, by the cell or the word at `at`, if it leads on."""
        cdef float score = 0 if cell == NONE else self.cell_best[cell]
        if node == ROOT or score == -INFINITY:
            return 0
        cdef int rest = self.rest_for(node, at + length)
        cdef Range best = self.rests[rest].best
        if best.first < best.end:
            self.open_steps.push_back(Step(length, cell, score, rest, best))
        return 0

    cdef inline int rest_for(self, int node, int at) except -1 nogil:
        if <size_t>node >= self.ring_of.size():
            self.ring_of.resize(2 * self.rules.nodes.size(), NONE)
        if self.ring_of[node] == NONE:
            self.ring_of[node] = self.rings.size()
            self.rings.resize(self.rings.size() + self.ring_size, NONE)
            self.visited.push_back(node)
            self.rules.expand(node)
        if self.rules.nodes[node].children.first == self.rules.nodes[node].children.end:
            at = NONE
        cdef int slot = self.ring_of[node] + (at & (self.ring_size - 1)), rest = self.rings[slot]
        if rest == NONE or self.rests[rest].at != at:
            rest = self.work_out(node, at)
            self.rings[slot] = rest
        return rest

    cdef int work_out(self, int node, int at) except -1 nogil:
        """A new rest. It reaches to the horizon, which only ever comes nearer."""
        cdef int room = 0 if at == NONE else self.horizon - at, child, i, reach, cell
        cdef size_t first_step = self.open_steps.size(), s
        if room:
            self.add_step(self.rules.child(node, WORD, self.words[at]), at, 1, NONE)
            child = self.rules.child(node, VARIABLE, 0)
            cell = self.cell_at(at, 1)
            for i in range(room if child else 0):
                self.add_step(child, at, 1 + i, cell + i)

        cdef Rest rest = Rest(
            at, self.rules.ending(node), Range(self.steps.size(), 0), Range(self.best.size(), 0)
        )
        cdef int covered = rest.ending != NONE
        self.best.resize(rest.best.first + room + 1, -INFINITY)
        cdef float* best = &self.best[rest.best.first]
        cdef const float* later
        cdef Step step
        if covered:
            best[0] = self.rules.branches[rest.ending].best
            best[0] -= MISFIT * max(0, self.rules.nodes[node].labels - 2)
        for s in range(first_step, self.open_steps.size()):
            step = self.open_steps[s]
            later = &self.best[step.best.first]
            reach = min(step.best.end - step.best.first, room + 1 - step.length)
            for i in range(reach):
                best[step.length + i] = max(best[step.length + i], step.score + later[i])
            covered = max(covered, step.length + reach)
            self.steps.push_back(step)
        self.open_steps.resize(first_step)
        rest.steps.end, rest.best.end = self.steps.size(), rest.best.first + covered
        self.best.resize(rest.best.end)
        self.rests.push_back(rest)
        return self.rests.size() - 1

    # Cells

    cdef int add_rules(self, int length) except -1 nogil:
        """Adds the best edges for this many words from the current start. Returns how many."""
        cdef int64_t key
        cdef Match* match
        cdef Labelled* edge
        cdef int i, arity
        self.best_matches.limit = self.best_labelled.limit = self.pops
        self.matches.clear()
        self.match_cells.clear()
        restart(&self.best_matches)
        self.find_matches(self.open_steps.data(), self.open_steps.size(), length, 0, 0)
        finish(&self.best_matches)

        self.labelled.clear()
        self.labelled_stacks.clear()
        restart(&self.best_labelled)
        for key in self.best_matches.keys:
            if score_in(~key) <= self.best_labelled.threshold:
                break
            match = &self.matches[index_in(~key)]
            self.find_labels(match, &self.rules.branches[match.branch], 0, match.score)
        finish(&self.best_labelled)

        self.tails.resize(length)
        for key in self.best_labelled.keys:
            edge = &self.labelled[index_in(~key)]
            arity = edge.stacks.end - edge.stacks.first
            for i in range(arity):
                self.tails[i] = self.stacks[self.labelled_stacks[edge.stacks.first + i]].hypotheses
            self.cube.add_edge(edge.options, self.tails.data(), arity, 0)
        return self.best_labelled.keys.size()

    cdef int find_matches(
        self, const Step* steps, int count, int words, int variables, float score
    ) except -1 nogil:
        """Goes on from the first `variables` of `path` by one of these steps, to cover `words`."""
        cdef const Step* step
        cdef const Rest* rest
        cdef int i, k, left, longer
        cdef float bound
        for i in range(count):
            step = &steps[i]
            left = words - step.length
            if left < 0:
                break
            if left >= step.best.end - step.best.first:
                continue
            bound = score + step.score + self.best[step.best.first + left]
            if bound <= self.best_matches.threshold:
                continue
            self.path[variables] = step.cell
            longer = variables + (step.cell != NONE)
            rest = &self.rests[step.rest]
            if left:
                self.find_matches(
                    self.steps.data() + rest.steps.first,
                    rest.steps.end - rest.steps.first,
                    left,
                    longer,
                    score + step.score,
                )
                continue
            consider(&self.best_matches, bound, self.matches.size())
            k = self.match_cells.size()
            self.matches.push_back(Match(rest.ending, score + step.score, Range(k, k + longer)))
            for k in range(longer):
                self.match_cells.push_back(self.path[k])
        return 0

    cdef int find_labels(
        self, const Match* match, const Branch* branch, int variable, float score
    ) except -1 nogil:
        """Labels the match from this variable on. `score` has the stacks in `path` for the
        variables before it, and their cells' best for the others."""
        cdef int i
        if match.cells.first + variable == match.cells.end:
            consider(&self.best_labelled, score + branch.best, self.labelled.size())
            prefetch(&self.cube.options.options[branch.below.first])
            i = self.labelled_stacks.size()
            self.labelled.push_back(Labelled(branch.below, Range(i, i + variable)))
            for i in range(variable):
                self.labelled_stacks.push_back(self.path[i])
            return 0
        cdef int cell = self.match_cells[match.cells.first + variable]
        cdef const Filler* fillers = self.fillers_of(cell)
        cdef float others = score - self.cell_best[cell], filled
        cdef const Branch* below
        for i in range(branch.below.first, branch.below.end):
            below = &self.rules.branches[i]
            if score + below.best <= self.best_labelled.threshold:
                break
            filled = others + fillers[below.label].best
            if filled + below.best > self.best_labelled.threshold:
                self.path[variable] = fillers[below.label].stack
                self.find_labels(match, below, variable + 1, filled)
        return 0

    cdef int add_copies(self, int64_t position) except -1 nogil:
        cdef int option = self.cube.options.add_copy(&self.codes[position, 0])
        cdef size_t i
        for i in range(self.unknown_labels.size()):
            self.cube.add_copy(
                option, self.copied_word[position], self.unknown_labels[i], self.unknown_costs[i]
            )
        return 0

    cdef int fill_cell(self, int start, int end) except -1 nogil:
        """Fills the span from its edges, and opens the source sides that begin with it."""
        cdef int label, cell = self.cell_at(start, end - start)
        cdef Filler* fillers = self.fillers_of(cell)
        cdef Range filled, same
        cdef float best
        self.cube.fill(self.pops, BY_LABEL_AND_STATES, &filled)
        for label in range(self.labels):
            fillers[label] = Filler(-INFINITY, NONE)
        self.cell_best[cell] = -INFINITY
        same.end = filled.first
        while same.end < filled.end:
            same.first = same.end
            label = self.cube.hypotheses[same.first].label
            best = self.cube.hypotheses[same.first].score
            while same.end < filled.end and self.cube.hypotheses[same.end].label == label:
                same.end += 1
            fillers[label] = Filler(best, self.stacks.size())
            self.cell_best[cell] = max(self.cell_best[cell], best)
            self.ending_at[end].push_back(self.stacks.size())
            self.stacks.push_back(Stack(same, start))
        return self.add_step(self.rules.child(ROOT, VARIABLE, 0), start, end - start, cell)

    cdef int glue_prefixes(self, int length) except -1 nogil:
        """Fills a cell for each prefix of the sentence: <s>, then any stacks in order."""
        cdef Range pair[2]
        cdef int end, stack
        self.prefixes.resize(length + 1)
        self.cube.span = Range(0, 0)
        self.cube.add_edge(only(START), NULL, 0, 0)
        self.cube.fill(1, BY_STATES, &self.prefixes[0])
        for end in range(1, length + 1):
            self.cube.span = Range(0, end)
            for stack in self.ending_at[end]:
                pair[0] = self.prefixes[self.stacks[stack].start]
                pair[1] = self.stacks[stack].hypotheses
                self.cube.add_edge(only(CONCATENATE), pair, 2, 1)
            self.cube.fill(self.pops, BY_STATES, &self.prefixes[end])
        return 0
