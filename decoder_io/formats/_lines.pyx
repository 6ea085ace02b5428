"""Spells rules as lines of text, from pieces that are escaped and encoded beforehand.

`line.py` describes a line as a list of parts, such as a side, a number or the links. The writer
then runs through that list for each rule, and only copies bytes.
"""

from libc.math cimport exp, fabs, floor, log10, pow
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.string cimport string
from libcpp.vector cimport vector

from stsg.synchronous import rules

cdef int KIND_BITS = rules.KIND_BITS
cdef int KIND_MASK = (1 << rules.KIND_BITS) - 1
cdef int OPEN = rules.OPEN
cdef int CLOSE = rules.CLOSE
cdef int WORD = rules.WORD
cdef int VARIABLE = rules.VARIABLE

cdef enum Kind:
    TEXT, ROOT, TREE, STRING, NUMBER, LINKS

cdef cppclass Part:
    Kind kind
    string text  # TEXT's own, or what ends a node or a link
    string separator  # between a side's symbols, or between links
    string before_link  # what opens a link
    string within_link  # what stands between its two positions
    vector[string] labels  # by label: a root, or what opens a node; empty for a flat fragment
    vector[string] words  # by word id
    vector[string] before_number  # by label: a variable, up to its number
    vector[string] after_number  # the rest of it; empty if variables carry no number
    const float* values  # NUMBER's, by rule
    bint exponentiate  # the values are logarithms, and the format wants probabilities
    bint string_first  # a link starts with its position in the string
    bint link_variables  # each variable's two places are a link too
    bint count_variables  # positions count variables as well as words


cdef inline void append_integer(string& out, int64_t value) noexcept nogil:
    cdef char[20] digits
    cdef int first = 20
    while True:
        first -= 1
        digits[first] = <char>(ord("0") + value % 10)
        value //= 10
        if value == 0:
            break
    out.append(&digits[first], 20 - first)


cdef double[32] POWERS_OF_TEN
POWERS_OF_TEN[:] = [10.0 ** power for power in range(32)]


cdef void append_number(string& out, double value) noexcept nogil:
    """Whole numbers exactly, others to six digits. Several times as fast as printf's %g."""
    if value < 0:
        out.push_back(b"-")
    value = fabs(value)
    if value < 1e-300 or (1e5 <= value < 1e15) or (value < 1e5 and value == floor(value)):
        append_integer(out, <int64_t>(value + 0.5))
        return
    cdef int exponent = <int>floor(log10(value))
    cdef int places = 5 - exponent  # after the point, for six digits in all
    cdef double scale = POWERS_OF_TEN[places] if 0 <= places < 32 else pow(10.0, places)
    cdef int64_t digits = <int64_t>(value * scale + 0.5)
    cdef bint scientific = not -5 < exponent < 5
    if scientific:
        places = 5
    while places > 0 and digits % 10 == 0:  # trailing zeros
        digits //= 10
        places -= 1
    cdef int64_t unit = <int64_t>POWERS_OF_TEN[places]
    append_integer(out, digits // unit)
    cdef size_t point = out.size()
    if places > 0:
        # Adding the unit keeps the leading zeros; its own digit then becomes the point.
        append_integer(out, unit + digits % unit)
        out[point] = b"."
    if scientific:
        out.append(b"e-" if exponent < 0 else b"e+")
        append_integer(out, -exponent if exponent < 0 else exponent)


cdef class LineWriter:
    """A line is the parts added to the writer, in order."""

    # The RuleTable's arrays of these names.
    cdef const int64_t[::1] fragment_start, string_start, links_start
    cdef const int32_t[::1] fragment, string, links
    cdef bint number_by_string  # variables are numbered along the string, not along the tree
    cdef int first_number  # of a variable
    cdef vector[Part] parts
    cdef list columns  # keeps the parts' values alive

    # Of the rule in hand, by variable in the tree's order:
    cdef vector[int] label
    cdef vector[int] number  # as it is written, but from 0
    cdef vector[int] leaf  # its place among the fragment's leaves
    cdef vector[int] position  # its place in the string
    # By leaf, and by position: the words before it, for links that do not count variables.
    cdef vector[int] leaf_rank, position_rank
    cdef vector[int64_t] pairs  # its links as `first << 32 | second`, so that they sort

    def __init__(self, table, bint number_by_string, int first_number):
        self.fragment_start, self.fragment = table.fragment_start, table.fragment
        self.string_start, self.string = table.string_start, table.string
        self.links_start, self.links = table.links_start, table.links
        self.number_by_string = number_by_string
        self.first_number = first_number
        self.columns = []

    cdef Part* add(self, Kind kind):
        self.parts.resize(self.parts.size() + 1)
        self.parts.back().kind = kind
        return &self.parts.back()

    def add_text(self, text):
        self.add(TEXT).text = text

    def add_root(self, labels):
        self.add(ROOT).labels = labels

    def add_side(self, tree, separator, words, before_number, after_number, opens, close):
        cdef Part* part = self.add(TREE if tree else STRING)
        part.separator, part.words, part.labels, part.text = separator, words, opens, close
        part.before_number, part.after_number = before_number, after_number

    def add_number(self, const float[::1] values, exponentiate):
        cdef Part* part = self.add(NUMBER)
        self.columns.append(values)
        part.values = &values[0] if len(values) else NULL
        part.exponentiate = exponentiate

    def add_links(self, pieces, string_first, link_variables, count_variables):
        cdef Part* part = self.add(LINKS)
        part.before_link, part.within_link, part.text, part.separator = pieces
        part.string_first = string_first
        part.link_variables, part.count_variables = link_variables, count_variables

    def lines(self, int64_t first, int64_t last):
        """The rules in [first, last), each ending in a newline."""
        cdef string out
        cdef int64_t rule
        cdef size_t index
        with nogil:
            out.reserve(256 * (last - first))
            for rule in range(first, last):
                self.index_variables(rule)
                for index in range(self.parts.size()):
                    self.append_part(out, &self.parts[index], rule)
                out.push_back(b"\n")
        return out

    cdef void index_variables(self, int64_t rule) noexcept nogil:
        """Fills in the fields of the rule in hand. In the string, ~k is the k-th variable."""
        cdef int64_t at
        cdef int kind, symbol, seen = 0
        self.label.clear()
        self.leaf.clear()
        self.leaf_rank.clear()
        self.position_rank.clear()
        for at in range(self.fragment_start[rule], self.fragment_start[rule + 1]):
            kind = self.fragment[at] & KIND_MASK
            if kind == WORD or kind == VARIABLE:
                self.leaf_rank.push_back(self.leaf_rank.size() - self.leaf.size())
            if kind == VARIABLE:
                self.label.push_back(self.fragment[at] >> KIND_BITS)
                self.leaf.push_back(self.leaf_rank.size() - 1)
        self.number.resize(self.leaf.size())
        self.position.resize(self.leaf.size())
        for at in range(self.string_start[rule], self.string_start[rule + 1]):
            symbol = self.string[at]
            self.position_rank.push_back(self.position_rank.size() - seen)
            if symbol < 0:
                self.position[~symbol] = self.position_rank.size() - 1
                self.number[~symbol] = seen if self.number_by_string else ~symbol
                seen += 1

    cdef inline void append_part(self, string& out, Part* part, int64_t rule) noexcept nogil:
        if part.kind == TEXT:
            out.append(part.text)
        elif part.kind == NUMBER:
            append_number(out, exp(part.values[rule]) if part.exponentiate else part.values[rule])
        elif part.kind == ROOT:
            out.append(part.labels[self.fragment[self.fragment_start[rule]] >> KIND_BITS])
        elif part.kind == TREE:
            self.append_tree(out, part, rule)
        elif part.kind == STRING:
            self.append_string(out, part, rule)
        else:
            self.append_links(out, part, rule)

    cdef inline void append_variable(self, string& out, Part* part, int variable) noexcept nogil:
        out.append(part.before_number[self.label[variable]])
        if not part.after_number.empty():
            append_integer(out, self.first_number + self.number[variable])
            out.append(part.after_number[self.label[variable]])

    cdef void append_tree(self, string& out, Part* part, int64_t rule) noexcept nogil:
        cdef int64_t at
        cdef int kind, symbol, variable = 0
        cdef bint started = False
        for at in range(self.fragment_start[rule], self.fragment_start[rule + 1]):
            kind, symbol = self.fragment[at] & KIND_MASK, self.fragment[at] >> KIND_BITS
            if kind == CLOSE:
                out.append(part.text)
            elif kind != OPEN or not part.labels.empty():
                if started:
                    out.append(part.separator)
                started = True
                if kind == VARIABLE:
                    self.append_variable(out, part, variable)
                    variable += 1
                else:
                    out.append(part.words[symbol] if kind == WORD else part.labels[symbol])

    cdef void append_string(self, string& out, Part* part, int64_t rule) noexcept nogil:
        cdef int64_t at
        for at in range(self.string_start[rule], self.string_start[rule + 1]):
            if at > self.string_start[rule]:
                out.append(part.separator)
            if self.string[at] < 0:
                self.append_variable(out, part, ~self.string[at])
            else:
                out.append(part.words[self.string[at]])

    cdef inline void add_pair(self, Part* part, int64_t leaf, int64_t position) noexcept nogil:
        self.pairs.push_back(position << 32 | leaf if part.string_first else leaf << 32 | position)

    cdef void append_links(self, string& out, Part* part, int64_t rule) noexcept nogil:
        cdef int64_t at
        cdef int leaf, position
        cdef size_t index
        self.pairs.clear()
        for at in range(self.links_start[rule], self.links_start[rule + 1]):
            leaf, position = self.links[at] >> 16, self.links[at] & 0xFFFF
            if part.count_variables:
                self.add_pair(part, leaf, position)
            else:
                self.add_pair(part, self.leaf_rank[leaf], self.position_rank[position])
        if part.link_variables:
            for index in range(self.leaf.size()):
                self.add_pair(part, self.leaf[index], self.position[index])
        sort(self.pairs.begin(), self.pairs.end())
        for index in range(self.pairs.size()):
            if index > 0:
                out.append(part.separator)
            out.append(part.before_link)
            append_integer(out, self.pairs[index] >> 32)
            out.append(part.within_link)
            append_integer(out, <int32_t>self.pairs[index])
            out.append(part.text)
