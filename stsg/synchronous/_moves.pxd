# The order in which a sweep makes its moves, and the rules that each move chooses between.
# A subclass is a prior: it weighs those rules and keeps their counts. One object serves one thread.

cimport cython
from libc.math cimport INFINITY, exp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from stsg._keys cimport Key
from stsg._random cimport Random, uniform
from stsg.pitman_yor._restaurants cimport Restaurants
from stsg.synchronous._base cimport ScoredRule, Scorer
from stsg.synchronous._expand cimport Outcomes
from stsg.synchronous._weights cimport Weight, logarithm

cdef struct Leaf:  # a variable that has none of its own
    int node
    int number  # among its parent rule's variables
    Key power  # of the multiplier, that its symbol has in the parent rule's key
    ScoredRule rule

cdef struct Swap:  # the parent rule and two leaves
    int nodes[3]
    ScoredRule kept[3]  # their rules now
    ScoredRule swapped[3]  # and once the leaves have exchanged their spans

cdef struct Node:
    int32_t parent
    int32_t owner  # the root of the rule that it lies in
    int32_t spans  # below it
    int32_t leaves  # of the rule that it roots, or would


cdef class Moves:
    cdef readonly Restaurants restaurants
    cdef Scorer scorer
    cdef Outcomes outcomes
    cdef Random random
    cdef double inverse_temperature
    cdef vector[Weight] weights  # of Expand's splits, and then of its merged rule
    cdef vector[Node] nodes  # of the pair in hand
    cdef vector[Leaf] leaves  # of the rule in hand

    # The subclass's. `expand` is called with the outcomes found; `swaps` says if Swap is to happen.
    cdef int expand(self, int above, int node) except -1 nogil
    cdef int swaps(self, const Swap* swap) except -1 nogil

    cdef int visit(
        self, const int64_t[::1] order, uint64_t seed, uint64_t stream, double heat, bint swap
    ) except -1
    cdef Swap swap_between(self, int64_t index, int above, int one, int other) except *

    @cython.final
    cdef inline void _load(self, int64_t index) noexcept nogil

    @cython.final
    cdef inline void _count_leaves(self) noexcept nogil

    @cython.final
    cdef inline int _expand_all(self) except -1 nogil

    @cython.final
    cdef inline int _swap_all(self) except -1 nogil

    @cython.final
    cdef inline int _find_leaves(self, int above) noexcept nogil

    @cython.final
    cdef inline ScoredRule _score_leaves(self, int above, int count) noexcept nogil

    @cython.final
    cdef inline void _propose(self, Swap* swap, const Leaf* one, const Leaf* other) noexcept nogil

    @cython.final
    cdef inline void _exchange(self, int one, int other) noexcept nogil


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
