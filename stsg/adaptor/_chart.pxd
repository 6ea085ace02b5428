# The inside chart of a compiled grammar (see compiled.py), over one string at a time. A symbol's
# value for a span is the total weight of its derivations of it (Lari & Young 1990):
#
#     inside(A, i, k) = Σ over A → B C and j of weight · inside(B, i, j) · inside(C, j, k)
#
# An adapted symbol also derives each yield that it has cached, in one step: that is the proposal
# grammar of Johnson, Griffiths & Goldwater (2007).
#
# A *row* holds one symbol's values for the spans with one start, indexed by their end. Rows are
# filled from the last start to the first and, within a start, in the order of the symbols: each
# finished row is pushed into the rows of the parents whose left child it is. So only the symbols
# that occur cost anything, and the inner loop adds a multiple of one row to another.
#
# A step weighs (weights[step.weight] * norms[step.parent]) ** power, and a cached yield
# (its weight * norms[the adapted symbol]) ** power. The caller sets these, and they must not change
# between `fill` and the last question about that string. An object serves one thread.

from libc.math cimport exp
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from stsg._random cimport Random
from stsg.adaptor._yields cimport NONE, Span, Walk, Yields

cdef enum Domain:
    PLAIN  # sums of products, times `scale` for each token of the span
    LOG  # their logarithms: slow, but nothing underflows
    BEST  # the logarithm of the greatest product

cdef enum Use:  # how much of a symbol's row some derivation of the root can need
    UNUSED
    TO_END  # only the span that ends the string
    ANYWHERE

cdef struct Step:  # parent → left right
    int32_t parent
    int32_t left  # NONE if the child is a terminal
    int32_t right  # NONE if there is one child
    int32_t weight  # its place in `weights`; NONE in a helper's step, which weighs 1

cdef struct Symbol:
    int32_t width  # the most tokens that it derives
    int32_t group_first  # the symbols of its cycle of left children; 0 and 0 if it is in none
    int32_t group_end
    int32_t unary_cycle  # whether unary steps of that group form a cycle

cdef struct Row:
    int32_t origin  # the span that ends at j is cells[origin + j]
    int32_t last  # no later end has a value; 0 if none has
    int32_t trace  # the newest of the steps that added to it, or NONE
    int32_t is_open  # 0 until it has cells. With use TO_END, it has only the last.

cdef struct Trace:  # a list of steps, so that `choose` tries only those that can apply
    int32_t step
    int32_t older

cdef struct Match:  # a span that is a cached yield
    double weight
    int32_t start
    int32_t end
    int32_t symbol  # the adapted one
    int32_t entry  # in the `Yields`
    int32_t next  # with the same start, or NONE

cdef struct Choice:
    int32_t step
    int32_t split  # where the left child ends

# Derivations are lists of these, in preorder. Helper symbols and terminals are left out.
cdef struct Item:
    int32_t what  # a rule, or ~number for an adapted node that is described elsewhere
    uint16_t start
    uint16_t end


cdef class Chart:
    # The grammar.
    cdef vector[Step] steps  # by left child, then by terminal
    cdef vector[int32_t] first_step  # of each symbol as left child, then of each terminal
    cdef vector[Symbol] symbols
    cdef vector[uint8_t] uses  # see `uses_at`
    cdef vector[int32_t] roots  # the start symbol, then each adaptor's base
    cdef vector[int32_t] adaptor_symbol
    cdef vector[int32_t] adaptor_of  # by symbol, or NONE

    cdef vector[double] weights  # by rule; then, by adaptor, of a new table
    cdef vector[double] norms  # by symbol
    cdef double power  # the inverse of the temperature

    # The string, from `read`.
    cdef const int32_t* tokens
    cdef int length
    cdef int root  # among `roots`
    cdef vector[Match] matches  # the first `match_count`
    cdef int match_count
    cdef vector[int32_t] first_match  # by start, or NONE
    cdef vector[Walk] walks  # these two are scratch
    cdef vector[Span] spans

    # Its values, from `fill`.
    cdef Domain domain
    cdef double scale
    cdef double zero  # in that domain
    cdef vector[Row] rows  # [start * symbols + symbol]
    cdef vector[int32_t] opened  # the rows that have cells
    cdef vector[double] cells
    cdef size_t cells_used
    cdef int shift  # of every row's origin; 0 unless a `DenseFill` has lent the cells
    cdef vector[Trace] traces
    cdef vector[uint64_t] pending  # a bit for each symbol whose row is still to be pushed
    cdef vector[double] scale_powers  # by width
    cdef vector[double] closure  # of a unary cycle; then a row of scratch

    # Takes a string, to be derived from roots[root], and finds its matches. Before `fill`, the
    # caller may change their weights. No yield may be wider than its adaptor can derive.
    cdef int read(self, const int32_t* tokens, int length, int root, Yields yields) except -1 nogil
    # The string's log total weight, or -inf. A long string needs a `scale` near
    # total ** (-1 / length). Any other costs time, not accuracy: it is mended, or LOG is used.
    cdef double fill(self, double scale) except? 1 nogil
    cdef double fill_best(self) except? 1 nogil
    # This answers for any span that a derivation of the string can use, in any domain.
    cdef double log_value(self, int symbol, int start, int end) noexcept nogil
    # A step, drawn by its share of the span's value; the best one after `fill_best`. Matches are
    # not among the choices.
    cdef Choice choose(self, int symbol, int start, int end, Random* random) noexcept nogil

    cdef double _fill(self, Domain domain, double scale) except? 1 nogil


cdef inline bint is_safe(double total) noexcept nogil:
    """A PLAIN total in this range is so far from the limits that any underflow is negligible."""
    return 1e-200 < total < 1e200


cdef inline const uint8_t* uses_at(Chart chart, int start) noexcept nogil:
    """The Use of each symbol, for spans with this start."""
    return chart.uses.data() + (2 * chart.root + (start > 0)) * chart.symbols.size()


cdef inline Row* row_at(Chart chart, int start, int symbol) noexcept nogil:
    return chart.rows.data() + start * chart.symbols.size() + symbol


cdef inline double cell(Chart chart, int symbol, int start, int end) noexcept nogil:
    """A span's value, in the chart's domain."""
    cdef Row* row = row_at(chart, start, symbol)
    return chart.cells[row.origin + chart.shift + end] if end <= row.last else chart.zero


cdef inline double span_value(Chart chart, int symbol, int start, int end) noexcept nogil:
    """Whatever the domain. It may underflow to 0."""
    if chart.domain == PLAIN and chart.scale == 1:
        return cell(chart, symbol, start, end)
    return exp(chart.log_value(symbol, start, end))


cdef inline const Match* find_match(Chart chart, int symbol, int start, int end) noexcept nogil:
    """Or NULL."""
    cdef const Match* matches = chart.matches.data()
    cdef int32_t number = chart.first_match[start]
    while number != NONE:
        if (matches[number].end == end) & (matches[number].symbol == symbol):
            return matches + number
        number = matches[number].next
    return NULL


cdef inline double step_weight(Chart chart, const Step* step) noexcept nogil:
    """Before the power, and never a logarithm."""
    return 1 if step.weight == NONE else chart.weights[step.weight] * chart.norms[step.parent]
