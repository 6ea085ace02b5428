from libc.stdint cimport uint32_t
from libcpp.vector cimport vector

from decoder_io.decoder.features._stateful cimport StatefulFeature
from decoder_io.ngram._automaton cimport Automaton, Boundary

# A join that was worked out. The same words meet in many cells, and the model is far from the CPU.
cdef struct Join:
    uint32_t before  # twice the first string's right state, plus 1 if that is not all of it
    uint32_t after  # the second's left state; 0 in a free entry
    Boundary joined  # its `right` is UNCHANGED if it is the second string's
    float change


cdef class LanguageModel(StatefulFeature):
    cdef object model
    cdef Automaton automaton
    cdef vector[Join] cache
