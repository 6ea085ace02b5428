"""The evidence for candidate strings. The method is in the .pxd."""

cimport cython
from libc.math cimport log
from libcpp.algorithm cimport nth_element

from stsg._keys cimport prefetch
from stsg._random cimport scramble

import numpy as np

cdef enum:
    EMPTY = -1
    AHEAD = 8  # places, whose slots are fetched early

cdef double ROUNDING = 1e-12  # of 1 less a posterior

ctypedef vector[Place]* Listed

cdef struct Candidate:
    uint64_t key
    int64_t start
    int32_t length
    int32_t adaptor
    double cached  # these are the sums of an `Evidence`
    double anew
    double without
    double likeliest
    double loss

CANDIDATE = np.dtype(
    [("key", "u8"), ("start", "i8"), ("length", "i4"), ("adaptor", "i4")]
    + [(name, "f8") for name in ("cached", "anew", "without", "likeliest", "loss")]
)


cdef bint is_stronger(const Candidate& one, const Candidate& other) noexcept nogil:
    return one.without > other.without if one.without != other.without else one.key < other.key


@cython.final
cdef class Places:
    def __cinit__(self):
        self.parts.resize(PARTS)

    @staticmethod
    def of_sticks(sticks, int64_t offset):
        """Each stick's own string, with no weight. `offset` is the number of the lines' tokens."""
        cdef const int32_t[::1] tokens = sticks.tokens, adaptor = sticks.adaptor
        cdef const int64_t[::1] start = sticks.start
        cdef Places places = Places()
        cdef int n
        with nogil:
            for n in range(adaptor.shape[0]):
                places.add(
                    Place(0, offset + start[n], start[n + 1] - start[n], adaptor[n], n, 0, 0),
                    &tokens[start[n]],
                )
        return places

    def hand_down(self, double[::1] uses not None):
        """Add to the uses of sticks those that they have through these places' owners."""
        cdef Py_ssize_t number
        cdef StickUse use
        for number in range(<Py_ssize_t>self.stick_uses.size() - 1, -1, -1):
            use = self.stick_uses[number]  # a stick uses only lower ones, so its total is known
            uses[use.stick] += use.mass * uses[use.owner]

    cdef int add(self, Place place, const int32_t* tokens) except -1 nogil:
        cdef int number
        place.key = scramble(place.adaptor)
        for number in range(place.length):
            place.key = scramble(place.key ^ tokens[number])
        self.parts[(place.key >> 32) % <uint64_t>PARTS].push_back(place)
        return 0


@cython.final
cdef class Tally:
    """Of one part. At `most` candidates besides the sticks, the weaker half is dropped."""

    cdef readonly size_t sticks  # the first candidates
    cdef int part
    cdef object storage  # for the most that there can be; what is never used takes no memory
    cdef Candidate* candidates  # in that
    cdef size_t size, capacity
    cdef vector[int32_t] slots  # candidates by key, probed linearly

    def __init__(self, int part, Places sticks not None, size_t most):
        self.part, self.sticks = part, sticks.parts.at(part).size()
        self.capacity = self.sticks + max(most, 1)
        self.storage = np.empty(self.capacity, CANDIDATE)
        cdef unsigned char[::1] raw = self.storage.view(np.uint8)
        self.candidates = <Candidate*>&raw[0]
        while self.size < self.sticks:
            self.candidates[self.size] = candidate_at(sticks.parts[part][self.size])
            self.size += 1
        self._index()

    @property
    def found(self):
        """The candidates, as an array of CANDIDATE."""
        return self.storage[:self.size]

    def add(self, list all_places not None, const double[::1] uses not None):
        """`uses` say how often each owner occurs in the corpus."""
        cdef vector[Listed] lists
        cdef Listed places
        cdef size_t number, size
        for each in all_places:
            lists.push_back(&(<Places?>each).parts[self.part])
        with nogil:
            for places in lists:
                size = places.size()
                for number in range(size):
                    prefetch(self._home(places[0][min(number + AHEAD, size - 1)].key))
                    self._add(places[0][number], uses[places[0][number].owner])

    cdef int _add(self, const Place& place, double uses) except -1 nogil:
        """The model derives a stick's string once however often it is used. Only `without` counts
        every use, so that a word has the same evidence with or without collocations above it.
        """
        cdef int32_t* slot = self._slot(place.key)
        if slot[0] == EMPTY:
            slot[0], self.candidates[self.size] = self.size, candidate_at(place)
            self.size += 1
        cdef Candidate* candidate = &self.candidates[slot[0]]
        cdef double rest = max(1 - place.cached, place.anew, ROUNDING), once = min(uses, 1)
        cdef double without = place.anew / rest if rest > ROUNDING else 1
        candidate.cached += once * place.cached
        candidate.anew += once * place.anew
        candidate.without += uses * without
        candidate.likeliest = max(candidate.likeliest, once * without)
        if rest != 1:
            candidate.loss -= once * log(rest)
        if self.size == self.capacity:
            return self._halve()
        return self._index() if 2 * self.size > self.slots.size() else 0

    cdef int _halve(self) except -1 nogil:
        cdef Candidate* first = self.candidates
        self.size = (self.sticks + self.size) // 2
        nth_element(first + self.sticks, first + self.size, first + self.capacity, is_stronger)
        return self._index()

    cdef inline int32_t* _home(self, uint64_t key) noexcept nogil:
        return self.slots.data() + (key & (self.slots.size() - 1))

    cdef inline int32_t* _slot(self, uint64_t key) noexcept nogil:
        """The key's, or the empty one where it would go."""
        cdef uint64_t probe = key
        cdef int32_t* slot = self._home(probe)
        while slot[0] != EMPTY and self.candidates[slot[0]].key != key:
            probe += 1
            slot = self._home(probe)
        return slot

    cdef int _index(self) except -1 nogil:
        cdef size_t size = 16, number
        while size < 3 * self.size:
            size *= 2
        self.slots.assign(size, <int32_t>EMPTY)
        for number in range(self.size):
            self._slot(self.candidates[number].key)[0] = number
        return 0


cdef inline Candidate candidate_at(const Place& place) noexcept nogil:
    return Candidate(place.key, place.start, place.length, place.adaptor, 0, 0, 0, 0, 0)
