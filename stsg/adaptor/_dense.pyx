"""A faster inside pass for the usual case: a small grammar and a short string.

There, finding out which rows of the chart have values costs more than computing them all. So every
row has a fixed place, and each step is run for all starts on a block of ends at a time, as vector
instructions. Starts seldom wait for each other, as the steps of one start would. Blocks are counted
from the string's end, since the last one has the most starts. The chart then answers questions just
as if it had filled itself.
"""

cimport cython
from libc.math cimport log
from libc.stdint cimport uint8_t
from libc.string cimport memset

from stsg.adaptor._chart cimport (
    PLAIN,
    TO_END,
    UNUSED,
    Match,
    Step,
    cell,
    is_safe,
    row_at,
    step_weight,
)
from stsg.adaptor._yields cimport NONE, Yields

from stsg.adaptor.graphs import components

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
    #pragma GCC diagnostic ignored "-Wattributes"  // Cython repeats it on the result's variable
    #else
    #define FOR_EACH_PROCESSOR
    #endif
    typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));
    """
    ctypedef double Four  # cells, on which arithmetic works one by one
    # Compiled for each width of vector. No sum is reordered, so all give the same bits.
    ctypedef int vectorised "FOR_EACH_PROCESSOR int"

cdef enum:
    BLOCK = 8  # ends: a cache line, and two Fours
    ROW = 5 * BLOCK  # ends; an odd number of lines spreads the rows over the cache's sets
    SQUARE = ROW * ROW + BLOCK  # a symbol's rows, by start; again an odd number of lines
    MOST_SYMBOLS = 96
    MOST_STEPS = 192  # but for terminals

cdef double[BLOCK] ZEROS


@cython.final
cdef class DenseFill:
    def __init__(self, Chart chart not None):
        cdef int symbols = chart.symbols.size(), symbol, number, start
        cdef int phrasal = chart.first_step[symbols]  # the steps before those for terminals
        self.chart, self.one = chart, 1
        parents = [chart.steps[number].parent for number in range(chart.steps.size())]
        self.suits_grammar = (
            symbols <= MOST_SYMBOLS
            and phrasal <= MOST_STEPS
            and not any([chart.symbols[symbol].group_end for symbol in range(symbols)])
            and set(parents[:phrasal]).isdisjoint(parents[phrasal:])
        )
        if not self.suits_grammar:
            return

        # A step's trace has its own number, and leads to the parent's earlier steps.
        newest = {}
        for key in range(chart.first_step.size() - 1):
            for number in range(chart.first_step[key], chart.first_step[key + 1]):
                chain = parents[number], key if number >= phrasal else NONE
                self.traces.push_back(Trace(number, newest.get(chain, NONE)))
                newest[chain] = number
        self.cells.resize(symbols * SQUARE + BLOCK)
        self.first_cell = <double*>((<size_t>self.cells.data() + 63) // 64 * 64)
        for start in range(ROW):
            for symbol in range(symbols):
                self.rows.push_back(Row(
                    self.first_cell - self.cells.data() + symbol * SQUARE + start * ROW,
                    min(ROW, start + chart.symbols[symbol].width),
                    newest.get((symbol, NONE), NONE),
                    True,
                ))
        seeded = {*parents[phrasal:], *chart.adaptor_symbol}  # by single cells
        stages = stages_of(chart)
        for root in range(chart.roots.size()):
            self.programs.push_back(program_of(self, root, stages, seeded))

    def log_total(self, vector[int32_t] tokens, Yields yields not None):
        """As `Chart.log_total`, and whether the dense pass gave it."""
        self.lend(False)
        self.chart.log_total(tokens, yields)  # which checks the tokens
        self.chart.read(tokens.data(), tokens.size(), 0, yields)
        return self.fill(1), self.is_lent

    cdef double fill(self, double scale) except? 1 nogil:
        cdef double total
        if self.suits_grammar and self.chart.length <= ROW and scale == 1 and self.chart.power == 1:
            self.lend(True)
            self.chart.domain, self.chart.scale, self.chart.zero = PLAIN, 1, 0
            fill_rows(self, self.chart)
            total = cell(self.chart, self.chart.roots[self.chart.root], 0, self.chart.length)
            if is_safe(total):
                return log(total)
        self.lend(False)
        return self.chart.fill(scale)

    cdef void lend(self, bint lent) noexcept nogil:
        if lent != self.is_lent:
            self.is_lent, self.chart.shift = lent, 0
            self.rows.swap(self.chart.rows)
            self.cells.swap(self.chart.cells)
            self.traces.swap(self.chart.traces)


cdef list stages_of(Chart chart):
    """Lists of steps, each after those that make its children, or else in one list with them."""
    steps = list(enumerate(chart.steps))[:chart.first_step[chart.symbols.size()]]
    below = {symbol: [] for symbol in range(chart.symbols.size())}
    for _, step in steps:
        below[step["parent"]] += {step["left"], step["right"]} - {NONE}
    stages = []
    for group in components(below):
        own = [(n, step) for n, step in steps if step["parent"] in group]
        feeding = [n for n, step in own if step["left"] in group or step["right"] in group]
        stages += [[n] for n, _ in own if n not in feeding] + [feeding]
    return stages


cdef Program program_of(DenseFill dense, int root, list stages, set seeded) except *:
    cdef Chart chart = dense.chart
    cdef int symbols = chart.symbols.size(), symbol
    cdef const uint8_t* at_start = chart.uses.data() + 2 * root * symbols
    cdef const uint8_t* later = at_start + symbols
    cdef Program program
    cdef Operation operation
    cdef Step step
    uses = [max(at_start[symbol], later[symbol]) for symbol in range(symbols)]
    filled = set(seeded)
    for stage in stages:
        used = [number for number in stage if uses[chart.steps[number].parent] != UNUSED]
        for number in used:
            step = chart.steps[number]
            operation = Operation(
                &dense.one, &dense.one, step.parent * SQUARE, step.left * SQUARE,
                step.right * SQUARE, chart.symbols[step.left].width, uses[step.parent] == TO_END,
                later[step.parent] == UNUSED, step.parent not in filled,
                len(used) - used.index(number),
            )
            filled.add(step.parent)
            if step.weight != NONE:
                operation.weight = chart.weights.data() + step.weight
                operation.norm = chart.norms.data() + step.parent
            program.operations.push_back(operation)
    for symbol in set(range(symbols)) - (filled - seeded):
        if uses[symbol] != UNUSED:
            program.cleared.push_back(symbol * SQUARE)
    return program


cdef vectorised fill_rows(DenseFill dense, Chart chart) noexcept nogil:
    cdef int length = chart.length, symbols = chart.symbols.size(), start, number, key, last
    cdef int block, blocks = (length - 1) // BLOCK + 1
    cdef int lowest = (length - 1) % BLOCK + 1  # the last end of the first block
    chart.shift = BLOCK - 1 - lowest
    cdef double* cells = dense.first_cell + chart.shift
    cdef const Step* step
    cdef const Match* match
    cdef const Program* program = &dense.programs[chart.root]
    cdef const Operation* operation
    cdef const Operation* end = program.operations.data() + program.operations.size()
    # All single cells first: reading a block just after writing one of its cells would stall.
    for block in range(blocks):
        last = lowest + block * BLOCK
        for start in range(last):
            for number in range(<int>program.cleared.size()):
                memset(
                    cells + program.cleared[number] + start * ROW + last - (BLOCK - 1),
                    0, BLOCK * sizeof(double),
                )
    for start in range(length):
        key = symbols + chart.tokens[start]
        for number in range(chart.first_step[key], chart.first_step[key + 1]):
            step = &chart.steps[number]
            cells[step.parent * SQUARE + start * ROW + start + 1] += step_weight(chart, step)
            row_at(chart, start, step.parent).trace = number
    for number in range(chart.match_count):
        match = &chart.matches[number]
        cells[match.symbol * SQUARE + match.start * ROW + match.end] = (
            match.weight * chart.norms[match.symbol]
        )
    for block in range(blocks):
        last = lowest + block * BLOCK
        operation = program.operations.data()
        while operation != end:
            if operation.to_end and last < length:
                pass  # and so are all that it is together with
            elif operation.together == 1:
                run(operation, cells, last, 0 if operation.from_start else last - 1, 0)
            else:
                for start in range(last - 1, -1, -1):
                    for number in range(operation.together):
                        run(operation + number, cells, last, start, start)
            operation += operation.together
    return 0


cdef inline void run(
    const Operation* operation, double* cells, int last, int top, int bottom
) noexcept nogil:
    """Fill the block of ends up to `last`, in the rows of the starts from `top` to `bottom`."""
    cdef double weight = operation.weight[0] * operation.norm[0]
    cdef double* block = cells + last - (BLOCK - 1)
    cdef double* targets = block + operation.parent
    cdef const double* befores = &ZEROS[0] if operation.is_first else targets
    cdef Py_ssize_t stride = 0 if operation.is_first else ROW, width = operation.left_width
    cdef const double* lefts = (block if operation.right < 0 else cells) + operation.left
    cdef const double* rights = block + operation.right
    cdef const Four* source
    cdef Py_ssize_t start, split
    cdef Four low, high
    cdef double factor
    if operation.right < 0:
        for start in range(top, bottom - 1, -1):
            source = <const Four*>(lefts + start * ROW)
            put(targets + start * ROW, befores + start * stride, weight, source, source + 1)
        return
    for start in range(top, bottom - 1, -1):
        low = high = (<const Four*>ZEROS)[0]
        # The nearest split is last, as its row may have just been written.
        for split in range(min(last - 1, start + width), start, -1):
            factor, source = lefts[start * ROW + split], <const Four*>(rights + split * ROW)
            low += factor * source[0]
            high += factor * source[1]
        put(targets + start * ROW, befores + start * stride, weight, &low, &high)


cdef inline void put(
    double* target, const double* before, double weight, const Four* low, const Four* high
) noexcept nogil:
    (<Four*>target)[0] = (<const Four*>before)[0] + weight * low[0]
    (<Four*>target)[1] = (<const Four*>before)[1] + weight * high[0]
