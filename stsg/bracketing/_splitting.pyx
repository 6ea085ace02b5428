"""Binary trees over target sentences, made from their word links.

A target span is consistent if the source words from its first link to its last have no link outside
it (Och and Ney 2004); so is a span without links. Such nodes are where GHKM cuts rules, so a tree
should have as many as it can. From the top down, a span is split at a gap that leaves both halves
consistent. Where there is none, it is cut into its longest consistent parts, and only the gaps
between those may split it. Among the gaps allowed, the one of least cohesion is taken.
"""

cimport cython
from libc.limits cimport INT_MAX
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

import numpy as np

cdef struct Range:  # half-open
    int first
    int end


cdef inline Range hull(Range a, Range b) noexcept nogil:
    return Range(min(a.first, b.first), max(a.end, b.end))


cdef Range NOWHERE = Range(INT_MAX, 0)


@cython.final
cdef class _Splitter:
    """One pair at a time. Gap k lies before target word k."""

    cdef vector[Range] reach  # by target word: from its first linked source word to its last
    cdef vector[int] source_links, target_links  # by position: the links of all words before it
    cdef vector[uint8_t] allowed  # by gap: whether it may split the span that it is in
    cdef vector[Range] waiting  # spans whose nodes are still to be written, the next one last

    cdef int load(
        self, const int32_t* source, const int32_t* target, int links, int length
    ) except -1 nogil:
        cdef int link, at, source_length = source[links - 1] + 1 if links else 0
        self.reach.assign(length, NOWHERE)
        self.source_links.assign(source_length + 1, 0)
        self.target_links.assign(length + 1, 0)
        self.allowed.resize(length)
        for link in range(links):
            at = target[link]
            self.reach[at] = hull(self.reach[at], Range(source[link], source[link] + 1))
            self.source_links[source[link] + 1] += 1
            self.target_links[at + 1] += 1
        for at in range(source_length):
            self.source_links[at + 1] += self.source_links[at]
        for at in range(length):
            self.target_links[at + 1] += self.target_links[at]
        return 0

    cdef inline bint is_consistent(self, int first, int end, Range reach) noexcept nogil:
        """The span's links all lie in its reach, so it is enough that there are no more there."""
        cdef int links = self.target_links[end] - self.target_links[first]
        return not links or links == self.source_links[reach.end] - self.source_links[reach.first]

    cdef void allow_gaps(self, Range span) noexcept nogil:
        cdef Range reach = NOWHERE
        cdef int gap
        cdef bint found = False
        for gap in range(span.first, span.end):
            reach = hull(reach, self.reach[gap])
        if not self.is_consistent(span.first, span.end, reach):
            return  # a run of the parts of a span above, whose gaps still hold
        reach = NOWHERE
        for gap in range(span.first + 1, span.end):
            reach = hull(reach, self.reach[gap - 1])
            self.allowed[gap] = self.is_consistent(span.first, gap, reach)
        reach = NOWHERE
        for gap in range(span.end - 1, span.first, -1):
            reach = hull(reach, self.reach[gap])
            self.allowed[gap] &= self.is_consistent(gap, span.end, reach)
            found |= self.allowed[gap]
        if not found:
            gap = self.end_of_part(span.first, span.end - 1)
            while gap < span.end:
                self.allowed[gap] = True
                gap = self.end_of_part(gap, span.end)

    cdef int end_of_part(self, int first, int limit) noexcept nogil:
        """Of the longest consistent span from `first`, or else of that one word."""
        cdef Range reach = NOWHERE
        cdef int end, longest = first + 1
        for end in range(first + 1, limit + 1):
            reach = hull(reach, self.reach[end - 1])
            if self.is_consistent(first, end, reach):
                longest = end
        return longest

    cdef int split(self, const float* cohesion, int32_t* size) except -1 nogil:
        """Writes each node's size, in preorder."""
        cdef Range span
        cdef int gap, best
        self.waiting.assign(1, Range(0, self.reach.size()))
        while not self.waiting.empty():
            span = self.waiting.back()
            self.waiting.pop_back()
            size[0] = 2 * (span.end - span.first) - 1
            size += 1
            if span.end - span.first > 1:
                self.allow_gaps(span)
                best = 0
                for gap in range(span.first + 1, span.end):
                    if self.allowed[gap] and (not best or cohesion[gap] < cohesion[best]):
                        best = gap
                self.waiting.push_back(Range(best, span.end))
                self.waiting.push_back(Range(span.first, best))
        return 0


def subtree_sizes(const int64_t[::1] start, links, const float[::1] cohesion):
    """`Trees.size` for sentences with this `start`. One of n words gets a root above a binary
    tree, so 2n nodes. `cohesion` is by token, for the gap before it."""
    cdef const int64_t[::1] link_start = links.start
    # One more item, so that a pair without links at the very end still has a first one.
    cdef const int32_t[::1] source = np.append(links.string, np.int32(0))
    cdef const int32_t[::1] target = np.append(links.tree, np.int32(0))
    cdef int32_t[::1] size = np.empty(2 * cohesion.shape[0], np.int32)
    cdef _Splitter splitter = _Splitter()
    cdef int64_t pair, first, link
    cdef int length
    with nogil:
        for pair in range(start.shape[0] - 1):
            first, length, link = start[pair], start[pair + 1] - start[pair], link_start[pair]
            if not length:
                continue
            splitter.load(&source[link], &target[link], link_start[pair + 1] - link, length)
            size[2 * first] = 2 * length
            splitter.split(&cohesion[first], &size[2 * first + 1])
    return np.asarray(size)
