"""Expected counts over lines and over the strings of sticks (Cohen, Blei & Smith 2010).

Under mean field, a line's derivation stops at its adapted nodes, each of which rewrites straight to
a stick's string. Each stick's string has one derivation of its own, from the adaptor's base,
however often it is used. So both are plain weighted parses, and their counts add up.
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log
from libc.stdint cimport int32_t

from stsg.adaptor._chart cimport Match, find_match
from stsg.adaptor._yields cimport NONE
from stsg.adaptor.variational._tally cimport Place, StickUse

import numpy as np

cdef double SCALE_BEYOND = 300  # of a log total


@cython.final
cdef class Parser:
    def __init__(self, compiled, Strings sticks not None):
        self.chart = Chart(compiled)
        self.outside = Outside(self.chart)
        self.sticks = sticks

    def weigh(self, const double[::1] weights not None):
        """Set the weight of each rule, then that of each adaptor's deriving a new string."""
        if <size_t>len(weights) != self.chart.weights.size():
            raise ValueError("each rule and each adaptor needs a weight")
        self.chart.weights.assign(&weights[0], &weights[0] + len(weights))

    def count_lines(self, const int64_t[::1] start not None, const int32_t[::1] word not None,
                    double[::1] log_totals not None):
        """The expected counts of the weights, then of the sticks.

        `log_totals` get each line's, or -inf. What they held guides the scaling of long lines.
        """
        cdef double[::1] counts = np.zeros(self.chart.weights.size() + len(self.sticks))
        cdef Py_ssize_t line
        with nogil:
            for line in range(log_totals.shape[0]):
                if start[line] < start[line + 1]:
                    self.chart.read(
                        &word[start[line]], start[line + 1] - start[line], 0, self.sticks.yields
                    )
                    log_totals[line] = self._count(log_totals[line], &counts[0])
        return np.asarray(counts)

    def count_sticks(self, int first, double[::1] log_totals not None):
        """As `count_lines`, for the strings of the sticks from `first` on."""
        cdef double[::1] counts = np.zeros(self.chart.weights.size() + len(self.sticks))
        cdef Py_ssize_t place
        with nogil:
            for place in range(log_totals.shape[0]):
                self.sticks.read_stick(self.chart, first + place)
                log_totals[place] = self._count(log_totals[place], &counts[0])
        return np.asarray(counts)

    def derives(self, const int32_t[::1] tokens not None, const int64_t[:, ::1] spans not None):
        """For rows of (adaptor, start, end), whether the base derives those of the tokens."""
        cdef unsigned char[::1] derived = np.zeros(spans.shape[0], np.uint8)
        cdef Py_ssize_t row
        with nogil:
            for row in range(spans.shape[0]):
                self.chart.read(
                    &tokens[spans[row, 1]], spans[row, 2] - spans[row, 1], spans[row, 0] + 1,
                    self.sticks.yields,
                )
                derived[row] = self.chart.fill(1) > -INFINITY
        return np.asarray(derived).view(bool)

    def places_in_lines(self, const int64_t[::1] start not None, const int32_t[::1] word not None,
                        double least):
        """The adapted spans whose posterior, as a stick or derived anew, is above `least`."""
        cdef Places places = Places()
        cdef Py_ssize_t line, owner = len(self.sticks)
        with nogil:
            for line in range(start.shape[0] - 1):
                if start[line] < start[line + 1]:
                    self.chart.read(
                        &word[start[line]], start[line + 1] - start[line], 0, self.sticks.yields
                    )
                    self._note_places(places, owner, start[line], least)
        return places

    def places_in_sticks(self, int first, int end, int64_t offset, double least):
        """The same in these sticks' strings. `offset` is the number of the lines' tokens."""
        cdef Places places = Places()
        cdef int stick
        with nogil:
            for stick in range(first, end):
                self.sticks.read_stick(self.chart, stick)
                self._note_places(places, stick, offset + self.sticks.first_token[stick], least)
        return places

    cdef int _note_places(
        self, Places places, int owner, int64_t offset, double least
    ) except -1 nogil:
        cdef int rules = self.chart.weights.size() - self.chart.adaptor_symbol.size(), adaptor
        cdef const Match* match
        cdef Use use
        cdef Place place
        cdef double base
        self.uses.clear()
        if self.chart.fill(1) > -INFINITY:
            self.outside.list_uses(1, least, &self.uses)
        for use in self.uses:
            adaptor = self.chart.adaptor_of[use.symbol]
            if adaptor == NONE:
                continue
            match = find_match(self.chart, use.symbol, use.start, use.end)
            place = Place(0, offset + use.start, use.end - use.start, adaptor, owner, 0, use.mass)
            if use.stick != NONE:
                # Beside a stick, the new derivation matters however unlikely it is.
                base = self.chart.log_value(self.chart.roots[adaptor + 1], use.start, use.end)
                place.cached = use.mass
                place.anew = use.mass * self.chart.weights[rules + adaptor] * exp(
                    base - log(match.weight)
                )
                places.stick_uses.push_back(StickUse(owner, use.stick, use.mass))
            elif match != NULL and match.weight != 0:  # the use of its stick speaks for this span
                continue
            places.add(place, self.chart.tokens + use.start)
        return 0

    cdef double _count(self, double last_total, double* counts) except? 1 nogil:
        # Weights change little between passes, so the last total tells the scale that keeps this
        # one near 1, and spares the chart a first attempt that underflows.
        cdef bint scales = SCALE_BEYOND < fabs(last_total) < SCALE_BEYOND * self.chart.length
        cdef double total = self.chart.fill(exp(-last_total / self.chart.length) if scales else 1)
        if total > -INFINITY:
            self.outside.count(counts)
        return total
