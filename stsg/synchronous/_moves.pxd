# The order in which a sweep makes its moves, and the rules that each move chooses between.
# A subclass is a prior: it weighs those rules and keeps their counts. One object serves one thread.

cimport cython
from libc.math cimport INFINITY, exp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from stsg._random cimport Random, uniform
from stsg.pitman_yor._restaurants cimport Restaurants
from stsg.synchronous._expand cimport Expander, Outcomes
from stsg.synchronous._scorer cimport ScoredRule, Scorer
from stsg.synchronous._weights cimport Weight, logarithm

cdef struct Swap:  # the parent rule and two leaves: variables that have none of their own
    int nodes[3]
    ScoredRule swapped[3]  # their rules once the leaves have exchanged their spans

cdef struct Lane:  # a pair in hand
    void* expander  # an Expander, whose scorer has the pair
    int64_t pair  # or -1
    int node  # of its next move
    Outcomes outcomes  # of that move


cdef class Moves:
    cdef readonly Restaurants restaurants
    cdef Scorer scorer  # these two are the first lane's, and serve outside sweeps too
    cdef Expander expander
    cdef list expanders  # kept alive for the lanes
    cdef vector[Lane] lanes
    cdef Random random
    cdef double inverse_temperature
    cdef vector[Weight] weights  # of Expand's splits, and then of its merged rule
    cdef vector[int32_t] leaves  # of one pair, rule by rule

    # The subclass's. Each makes its move in the scorer.
    cdef int expand(self, Scorer scorer, const Outcomes* outcomes) except -1 nogil
    cdef int swap(self, Scorer scorer, const Swap* swap) except -1 nogil

    cdef void propose(self, Scorer scorer, Swap* swap, int one, int other) noexcept nogil

    @cython.final
    cdef inline bint _take(
        self, Lane* lane, Scorer scorer, const int64_t* pairs, Py_ssize_t count
    ) noexcept nogil

    @cython.final
    cdef inline int _step(self, Lane* lane, Expander expander, bint swap) except -1 nogil

    @cython.final
    cdef inline int _swap_all(self, Scorer scorer, bint is_rehearsal) except -1 nogil


cdef inline double normalise(Weight* weights, int count, double power) noexcept nogil:
    """Leave each weight, raised to `power`, in its factor, and return their sum.

    The factors are brought to the greatest scale, which cancels in a draw.
    """
    cdef double top = -INFINITY, total = 0
    cdef bint is_plain = power == 1
    cdef int i
    for i in range(count):
        is_plain &= weights[i].scale == weights[0].scale
        total += weights[i].factor
    if is_plain:
        return total
    total = 0
    for i in range(count):
        if power != 1:
            weights[i] = Weight(1, logarithm(weights[i]) * power)
        top = max(top, weights[i].scale)
    for i in range(count):
        if weights[i].scale != top:
            weights[i].factor *= exp(weights[i].scale - top)
        total += weights[i].factor
    return total


cdef inline int choose(
    const Weight* weights, int count, double total, Random* random
) noexcept nogil:
    """Draw from weights that `normalise` has summed."""
    cdef double rest = total * uniform(random)
    cdef int chosen = 0
    while chosen < count - 1:
        rest -= weights[chosen].factor
        if rest < 0:
            break
        chosen += 1
    return chosen
