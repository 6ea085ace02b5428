"""Spells rules as lines of text, from pieces that are escaped and encoded beforehand.

`line.py` describes a line as a list of parts, such as a side, a number or the links. The writer
then runs through that list for each rule, and only copies bytes.
"""

cimport cython
from libc.math cimport exp, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

from stsg.synchronous._compose cimport CLOSE, KIND_BITS, OPEN, VARIABLE, WORD

cdef enum:
    KIND_MASK = (1 << KIND_BITS) - 1
    # A short piece is copied as a block of this size. The next piece overwrites the excess.
    BLOCK = 16
    NUMBER_BYTES = 32  # at most, with such blocks
    MOST_EXPONENT = 308

cdef enum Kind:
    TEXT, ROOT, TREE, STRING, NUMBER, LINKS

cdef struct Piece:
    const char* text  # with BLOCK bytes to spare after it
    size_t size

cdef struct Part:
    Kind kind
    Piece text  # TEXT's own, or what ends a node or a link
    Piece separator  # between a side's symbols, or between links
    Piece before_link  # what opens a link
    Piece within_link  # what stands between its two positions
    const Piece* labels  # by label: a root, or what opens a node; NULL for a flat fragment
    const Piece* words  # by word id
    const Piece* before_number  # by label: a variable, up to its number
    const Piece* after_number  # the rest of it; NULL if variables carry no number
    const float* values  # NUMBER's, by rule
    bint exponentiate  # the values are logarithms, and the format wants probabilities
    bint string_first  # a link starts with its position in the string
    bint link_variables  # each variable's two places are a link too
    bint count_variables  # positions count variables as well as words

cdef struct Variable:  # of the rule in hand
    int label
    int number  # as it is written, but from 0
    int leaf  # its place among the fragment's leaves
    int position  # its place in the string


cdef double[2 * MOST_EXPONENT + 1] POWERS_OF_TEN  # from the least
POWERS_OF_TEN[:] = [10.0 ** <object>power for power in range(-MOST_EXPONENT, MOST_EXPONENT + 1)]
# For each number below 1000: its three digits, and how many of them precede its last zeros.
cdef bytes _THOUSANDS = b"".join(
    [b"%03d%c" % (n, len(f"{n:03}".rstrip("0"))) for n in range(<object>1000)]
)
cdef const char* THOUSANDS = _THOUSANDS


# Each of these writes at `out`, and returns the end of what it wrote.

cdef inline char* put(char* out, Piece piece) noexcept nogil:
    memcpy(out, piece.text, BLOCK)
    if piece.size > BLOCK:
        memcpy(out, piece.text, piece.size)
    return out + piece.size


cdef inline char* put_integer(char* out, uint64_t value) noexcept nogil:
    if value >= 1000:
        out = put_integer(out, value // 1000)
        memcpy(out, &THOUSANDS[4 * (value % 1000)], 4)
        return out + 3
    cdef int zeros = (value < 10) + (value < 100)
    memcpy(out, &THOUSANDS[4 * value + zeros], 4)
    return out + 3 - zeros


cdef inline char* put_number(char* out, double value) noexcept nogil:
    """Whole numbers exactly, others to six digits. Many times as fast as printf's %g."""
    out[0] = b"-"
    out += value < 0
    value = min(fabs(value), 1e308)
    if value < 1e15 and (value < 1e-300 or value >= 1e5 or value == <int64_t>value):
        return put_integer(out, <int64_t>(value + 0.5))
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    # The binary exponent times log 2, rounded down, is the decimal one or 1 less.
    cdef int exponent = (<int>(bits >> 52) - 1023) * 78913 >> 18
    exponent += value >= POWERS_OF_TEN[MOST_EXPONENT + exponent + 1]
    cdef int digits = <int>(value * POWERS_OF_TEN[MOST_EXPONENT + 5 - exponent] + 0.5)
    cdef bint scientific = not -5 < exponent < 5
    cdef int point = 1 if scientific else exponent + 1  # the digits before it
    if digits == 1000000:
        digits, point = 100000, point + 1
    cdef const char* high = &THOUSANDS[4 * (digits // 1000)]
    cdef const char* low = &THOUSANDS[4 * (digits % 1000)]
    cdef int shown = 3 + low[3] if low[3] else high[3], i
    if point <= 0:
        memcpy(out, b"0.000000", 8)
        out += 2 - point
        memcpy(out, high, 4)
        memcpy(out + 3, low, 4)
        return out + shown
    memcpy(out + 1, high, 4)
    memcpy(out + 4, low, 4)
    for i in range(point):
        out[i] = out[i + 1]
    out[point] = b"."
    out += shown + 1 if shown > point else point
    if scientific:
        out[0], out[1] = b"e", <char>(ord("-") if exponent < 0 else ord("+"))
        out = put_integer(out + 2, abs(exponent))
    return out


@cython.final
cdef class LineWriter:
    """A line is the parts added to the writer, in order."""

    # The RuleTable's arrays of these names.
    cdef const int64_t[::1] fragment_start, string_start, links_start
    cdef const int32_t[::1] fragment, string, links
    cdef bint number_by_string  # variables are numbered along the string, not along the tree
    cdef int first_number  # of a variable
    cdef vector[Part] parts
    cdef list kept  # alive, for the parts' pointers
    cdef size_t longest  # of all pieces
    cdef vector[char] text  # room for the lines in hand

    # Of the rule in hand.
    cdef vector[Variable] variables  # in the tree's order
    cdef int variable_count
    # By leaf, and by position: the words before it, for links that do not count variables.
    cdef vector[int] leaf_rank, position_rank
    cdef vector[int64_t] pairs  # its links as `first << 32 | second`, so that they sort

    def __init__(self, table, bint number_by_string, int first_number):
        self.fragment_start, self.fragment = table.fragment_start, table.fragment
        self.string_start, self.string = table.string_start, table.string
        self.links_start, self.links = table.links_start, table.links
        self.number_by_string = number_by_string
        self.first_number = first_number
        self.kept = []
        tokens, symbols, links = (
            np.diff(start).max(initial=0)
            for start in (table.fragment_start, table.string_start, table.links_start)
        )
        # Each has an item to spare, for the writes that do not count.
        self.variables.resize(tokens + 1)
        self.leaf_rank.resize(tokens + 1)
        self.position_rank.resize(symbols)
        self.pairs.resize(links + tokens)

    cdef Part* add(self, Kind kind) except NULL:
        self.parts.resize(self.parts.size() + 1)
        self.parts.back().kind = kind
        return &self.parts.back()

    cdef const Piece* pieces(self, list texts) except? NULL:
        if not texts:
            return NULL
        cdef bytes joined = b"".join([*texts, bytes(BLOCK)]), text
        cdef uint8_t[::1] room = np.empty(len(texts) * sizeof(Piece), np.uint8)
        cdef Piece* pieces = <Piece*>&room[0]
        cdef const char* at = joined
        cdef size_t i = 0
        for text in texts:
            pieces[i] = Piece(at, len(text))
            self.longest = max(self.longest, pieces[i].size)
            at += pieces[i].size
            i += 1
        self.kept += [joined, room.base]
        return pieces

    def add_text(self, text):
        self.add(TEXT).text = self.pieces([text])[0]

    def add_root(self, labels):
        self.add(ROOT).labels = self.pieces(labels)

    def add_side(self, tree, separator, words, before_number, after_number, opens, close):
        cdef Part* part = self.add(TREE if tree else STRING)
        part.separator, part.text = self.pieces([separator])[0], self.pieces([close])[0]
        part.words, part.labels = self.pieces(words), self.pieces(opens)
        part.before_number = self.pieces(before_number)
        part.after_number = self.pieces(after_number)

    def add_number(self, const float[::1] values, exponentiate):
        cdef Part* part = self.add(NUMBER)
        self.kept.append(values)
        part.values = &values[0] if len(values) else NULL
        part.exponentiate = exponentiate

    def add_links(self, pieces, string_first, link_variables, count_variables):
        cdef Part* part = self.add(LINKS)
        cdef const Piece* four = self.pieces(pieces)
        part.before_link, part.within_link = four[0], four[1]
        part.text, part.separator = four[2], four[3]
        part.string_first = string_first
        part.link_variables, part.count_variables = link_variables, count_variables

    def lines(self, int64_t first, int64_t last):
        """The rules in [first, last), each ending in a newline."""
        cdef vector[char]* text = &self.text
        cdef size_t used = 0, items, most, index
        cdef int64_t rule
        cdef char* out
        with nogil:
            for rule in range(first, last):
                self.index_variables(rule)
                items = 1 + (
                    self.fragment_start[rule + 1] - self.fragment_start[rule]
                    + self.string_start[rule + 1] - self.string_start[rule]
                    + self.links_start[rule + 1] - self.links_start[rule]
                )
                most = items * (4 * self.longest + 2 * NUMBER_BYTES)  # that a part can take
                for index in range(self.parts.size()):
                    if text.size() < used + most:
                        text.resize(2 * (used + most))
                    out = self.put_part(text.data() + used, &self.parts[index], rule)
                    used = out - text.data()
                if text.size() == used:
                    text.resize(used + 1)
                text.data()[used] = b"\n"
                used += 1
        return text.data()[:used] if used else b""

    cdef void index_variables(self, int64_t rule) noexcept nogil:
        """Fills in the fields of the rule in hand. In the string, ~k is the k-th variable."""
        cdef Variable* variables = self.variables.data()
        cdef int64_t at, first = self.string_start[rule]
        cdef int token, symbol, leaves = 0, count = 0, seen = 0
        for at in range(self.fragment_start[rule], self.fragment_start[rule + 1]):
            token = self.fragment[at]
            self.leaf_rank[leaves] = leaves - count
            variables[count].label, variables[count].leaf = token >> KIND_BITS, leaves
            leaves += token & KIND_MASK >= WORD
            count += token & KIND_MASK == VARIABLE
        for at in range(self.string_start[rule + 1] - first):
            symbol = self.string[first + at]
            self.position_rank[at] = at - seen
            if symbol < 0:
                variables[~symbol].position = at
                variables[~symbol].number = seen if self.number_by_string else ~symbol
                seen += 1
        self.variable_count = count

    cdef inline char* put_part(self, char* out, const Part* part, int64_t rule) noexcept nogil:
        cdef double value
        if part.kind == TEXT:
            return put(out, part.text)
        if part.kind == NUMBER:
            value = exp(part.values[rule]) if part.exponentiate else part.values[rule]
            return put_number(out, value)
        if part.kind == ROOT:
            return put(out, part.labels[self.fragment[self.fragment_start[rule]] >> KIND_BITS])
        if part.kind == TREE:
            return self.put_tree(out, part, rule)
        if part.kind == STRING:
            return self.put_string(out, part, rule)
        return self.put_links(out, part, rule)

    cdef inline char* put_variable(self, char* out, const Part* part, int number) noexcept nogil:
        cdef Variable variable = self.variables[number]
        out = put(out, part.before_number[variable.label])
        if part.after_number == NULL:
            return out
        out = put_integer(out, self.first_number + variable.number)
        return put(out, part.after_number[variable.label])

    cdef char* put_tree(self, char* out, const Part* part, int64_t rule) noexcept nogil:
        cdef Piece separator = Piece(part.separator.text, 0)
        cdef int64_t at
        cdef int kind, symbol, variable = 0
        for at in range(self.fragment_start[rule], self.fragment_start[rule + 1]):
            kind, symbol = self.fragment[at] & KIND_MASK, self.fragment[at] >> KIND_BITS
            if kind == CLOSE:
                out = put(out, part.text)
            elif kind != OPEN or part.labels != NULL:
                out, separator = put(out, separator), part.separator
                if kind == VARIABLE:
                    out = self.put_variable(out, part, variable)
                    variable += 1
                else:
                    out = put(out, part.words[symbol] if kind == WORD else part.labels[symbol])
        return out

    cdef char* put_string(self, char* out, const Part* part, int64_t rule) noexcept nogil:
        cdef Piece separator = Piece(part.separator.text, 0)
        cdef int64_t at
        for at in range(self.string_start[rule], self.string_start[rule + 1]):
            out, separator = put(out, separator), part.separator
            if self.string[at] < 0:
                out = self.put_variable(out, part, ~self.string[at])
            else:
                out = put(out, part.words[self.string[at]])
        return out

    cdef char* put_links(self, char* out, const Part* part, int64_t rule) noexcept nogil:
        cdef Piece separator = Piece(part.separator.text, 0)
        cdef int64_t* pairs = self.pairs.data()
        cdef int64_t at
        cdef int leaf, position, count = 0
        for at in range(self.links_start[rule], self.links_start[rule + 1]):
            leaf, position = self.links[at] >> 16, self.links[at] & 0xFFFF
            if not part.count_variables:
                leaf, position = self.leaf_rank[leaf], self.position_rank[position]
            pairs[count] = in_order(part, leaf, position)
            count += 1
        for at in range(self.variable_count if part.link_variables else 0):
            pairs[count] = in_order(part, self.variables[at].leaf, self.variables[at].position)
            count += 1
        sort(pairs, pairs + count)
        for at in range(count):
            out, separator = put(out, separator), part.separator
            out = put_integer(put(out, part.before_link), pairs[at] >> 32)
            out = put_integer(put(out, part.within_link), <int32_t>pairs[at])
            out = put(out, part.text)
        return out


cdef inline int64_t in_order(const Part* part, int64_t leaf, int64_t position) noexcept nogil:
    return position << 32 | leaf if part.string_first else leaf << 32 | position
