"""The log-probability of the output under an n-gram model. A state is a Boundary."""

from libc.stdint cimport uint32_t, uint64_t

from decoder_io.decoder.features._stateful cimport State, StatefulFeature
from decoder_io.ngram._automaton cimport (
    BEGIN,
    Boundary,
    append_word,
    sentence_start,
)
from decoder_io.ngram._automaton cimport join as join_boundaries

cdef enum:
    CACHE_BITS = 12  # a larger cache is no nearer than the model
    UNCHANGED = 0x7FFFFFFF  # no slot is this high


cdef inline State packed(Boundary boundary) noexcept nogil:
    return <State>boundary.left << 32 | boundary.right


cdef class LanguageModel(StatefulFeature):
    def __init__(self, name, model):
        super().__init__(name)
        self.model, self.automaton = model, model.automaton
        self.cache.resize(1 << CACHE_BITS)

    def codes(self, words):
        return self.model.ids(words)

    def for_thread(self):
        return LanguageModel(self.name, self.model)

    cdef float word(self, int code, State* state) noexcept nogil:
        cdef Boundary text = Boundary(0, 0)
        cdef float log_prob = 0
        if code == BEGIN:
            text = sentence_start(&self.automaton.table)
        else:
            log_prob = append_word(&self.automaton.table, &text, code)
        state[0] = packed(text)
        return log_prob

    cdef float join(self, State* text, State more) noexcept nogil:
        cdef uint32_t left = text[0] >> 32, right = <uint32_t>text[0], after = more >> 32
        # Only a string that is all context can lengthen its left state.
        cdef uint32_t closed = left != right << 1, before = right << 1 | closed
        cdef uint64_t mixed = (<uint64_t>before << 32 | after) * 0x9E3779B97F4A7C15ULL
        cdef Join* known = &self.cache[mixed >> (64 - CACHE_BITS)]
        if (known.before ^ before) | (known.after ^ after):
            known.before, known.after, known.joined = before, after, Boundary(before, right)
            known.change = join_boundaries(
                &self.automaton.table, &known.joined, Boundary(after, UNCHANGED)
            )
        left = left | 1 if closed else known.joined.left
        right = <uint32_t>more if known.joined.right == UNCHANGED else known.joined.right
        text[0] = packed(Boundary(left, right))
        return known.change
