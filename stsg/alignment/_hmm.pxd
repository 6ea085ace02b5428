from libc.stdint cimport int32_t
from libcpp.vector cimport vector


cdef class Hmm:
    # The model.
    cdef const float[:, ::1] jumps  # weights by [class of the word left, reach + distance]
    cdef int reach  # jumps this long or longer share one weight in each direction
    cdef float null_probability

    # What the pairs so far add up to.
    cdef double[:, ::1] expected  # expected jumps, laid out as `jumps`
    cdef readonly double log_likelihood

    # Work space for one pair. Each matrix has a column for every position, padded with zeros.
    cdef int positions  # the given words, the start before them and the end after them
    cdef int stride
    cdef vector[float] transition  # [from, to]
    cdef vector[float] transposed  # [to, from]
    cdef vector[float] emission  # [emitted word, position]
    cdef vector[float] linked  # forward probabilities of the states that emit from a word
    cdef vector[float] reached  # [emitted words so far, position]: those plus the null states'
    cdef vector[float] arriving  # [emitted word, position]: emission times backward probability
    cdef vector[float] backward  # one row
    cdef vector[float] row
    cdef vector[float] scale  # for each emitted word, what makes its forward row sum to 1

    cdef void posteriors(
        self, float* scores, int given_step, int emitted_step, const float* null_scores,
        const int32_t* words, int given, int emitted,
    ) noexcept nogil
    cdef int _class_of(self, const int32_t* words, int position) noexcept nogil
    cdef void _set_transitions(self, const int32_t* words) noexcept nogil
    cdef void _forward(self, const float* null_scores, int emitted) noexcept nogil
    cdef void _backward(self, const float* null_scores, int emitted) noexcept nogil
    cdef void _count_jumps(self, const int32_t* words, int emitted) noexcept nogil
