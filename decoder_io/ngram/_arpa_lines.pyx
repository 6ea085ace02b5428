"""Spells a model's n-grams as the lines of an ARPA file."""

cimport cython
from libc.math cimport M_LN10, fabs, rint
from libc.stdint cimport int32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from decoder_io.ngram._automaton cimport LONGEST


@cython.final
cdef class Speller:
    cdef vector[string] words
    cdef const int32_t[::1] prefix, word
    cdef const float[::1] log_prob, backoff
    cdef string text

    def __init__(self, model):
        self.words = [word.encode() for word in model.words]
        self.prefix, self.word = model.prefix, model.word
        self.log_prob, self.backoff = model.log_prob, model.backoff

    def lines(self, int first, int end, bint with_backoff):
        """Those of the n-grams with these indices."""
        cdef int ngram, at, length
        cdef int backwards[LONGEST]
        self.text.clear()
        for ngram in range(first, end):
            self.write_log10(self.log_prob[ngram])
            self.text.push_back(b"\t")
            at, length = ngram, 0
            while at >= 0:
                backwards[length], at = self.word[at], self.prefix[at]
                length += 1
            for at in range(length - 1, 0, -1):
                self.text.append(self.words[backwards[at]])
                self.text.push_back(b" ")
            self.text.append(self.words[backwards[0]])
            if with_backoff or self.text.back() == b"\r":  # which is no part of a line end
                self.text.push_back(b"\t")
                self.write_log10(self.backoff[ngram])
            self.text.push_back(b"\n")
        return <bytes>self.text

    cdef int write_log10(self, float natural) except -1:
        """As the format ".7g" would, which is several times slower."""
        cdef float value = natural / <float>M_LN10
        cdef double scaled = fabs(value)
        cdef int decimals = 0, digits, at = 16
        cdef char spelled[16]
        if value != 0 and not 1e-4 <= scaled < 1e6:
            self.text.append(<string>f"{<object>value:.7g}".encode())
            return 0
        while 0 < scaled < 1e6:  # exact, since a double has twice a float's digits
            scaled *= 10
            decimals += 1
        digits = <int>rint(scaled)
        while decimals and digits % 10 == 0:
            digits //= 10
            decimals -= 1
        while digits or decimals >= 0:
            at -= 1
            spelled[at] = c"0" + digits % 10
            digits //= 10
            decimals -= 1
            if decimals == 0:
                at -= 1
                spelled[at] = b"."
        if value < 0:
            self.text.push_back(b"-")
        self.text.append(&spelled[at], 16 - at)
        return 0
