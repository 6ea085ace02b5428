from libc.stdint cimport int32_t, int64_t, uint16_t
from libcpp.vector cimport vector

cdef struct Pair:
    const int32_t* source  # word numbers
    const int32_t* target
    int sources  # how many
    int targets
    bint counted  # whether the counts include this pair, by the links below
    int64_t links
    const uint16_t* link_source  # positions
    const uint16_t* link_target
    const float* link_weight

cdef extern from *:
    """
    #include <cstdint>
    enum { SLOTS = 4 };
    struct alignas(32) Bucket { int32_t unit[SLOTS]; float count[SLOTS]; };  // in one cache line
    """
    enum: SLOTS
    ctypedef struct Bucket:  # filled from the front; a full one overflows into the next
        int32_t[4] unit  # of the target side, or EMPTY
        float[4] count

cdef struct Member:  # one unit of one word of a sentence
    int word  # its position
    int unit  # its place among the sentence's distinct units
    float share  # 1 / the word's number of units

cdef struct Unit:  # one of a sentence's distinct units, with the counts of all other pairs
    float own  # its frequency in this sentence
    float frequency  # n(u)
    float linked  # c(u)
    float inverse  # 1 / (c(u) + α)
    float rarity  # 1 / p(u)


cdef class Units:
    cdef const int32_t[::1] start, unit  # word w's units are unit[start[w]:start[w + 1]]
    cdef const double[::1] frequency, linked  # n(u) and c(u)
    cdef double tokens  # the sum of n(u)
    cdef float unlinked  # the share of them without a link


cdef class Letters:
    cdef const int32_t[::1] start, letter  # laid out as a word's units are


cdef class Level:
    cdef Units source, target
    cdef Letters source_letters, target_letters  # None unless the units are whole words
    cdef vector[Bucket] buckets  # c(u, v): a hash table for each source unit u, one after the other
    cdef vector[int64_t] first_bucket  # of each of those


cdef class Sentence:
    cdef vector[int32_t] numbers  # of the distinct units
    cdef vector[uint16_t] places  # by number; stale unless `numbers` agrees, so never cleared
    cdef vector[Unit] units
    cdef vector[Member] members
    cdef vector[int] first_member  # of each word
    cdef vector[float] backoff  # for each word, the weight that it gives to the level below
    cdef vector[float] null  # for each word, t(word | null) / p(word)

    cdef int gather(
        self, Units units, const int32_t* words, int length, bint counted
    ) except -1 nogil
    cdef void weigh(self, Units units, int length, bint counted) noexcept nogil


cdef class Scorer:
    cdef Level stems, words  # with `stems` None, words back off straight to the unigram
    cdef Sentence source, target
    # Both are [source position, target position].
    cdef vector[float] forward  # t(target word | source word) / p(target word)
    cdef vector[float] reverse  # t(source word | target word) / p(source word)
    cdef vector[float] counts  # c(u, v) for the pair's distinct units
    cdef vector[float] forward_row, reverse_row  # one source word against the target's units

    cdef int score(self, const Pair* pair) except -1 nogil
    cdef int _interpolate(self, Level level, const Pair* pair) except -1 nogil
    cdef int _look_up(self, Level level) except -1 nogil
    cdef void _leave_out(self, const Pair* pair) noexcept nogil
    cdef void _favour_spellings(self, Letters source, Letters target) noexcept nogil
