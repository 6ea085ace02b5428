from libc.stdint cimport int32_t, uint32_t, uint64_t

from stsg.synchronous._compose cimport Place

cdef extern from *:
    int set_bits "__builtin_popcountll"(unsigned long long bits) noexcept nogil

cdef packed struct Tally:  # until it is spelled, a rule is only this
    uint64_t source_key  # of the side that a decoder matches
    uint64_t target_key  # of the other side
    uint64_t rule_key  # of both
    Place place  # the first where it occurs
    uint32_t count[2]  # in the first derivation, and in all the others together
    int32_t label  # of its root
