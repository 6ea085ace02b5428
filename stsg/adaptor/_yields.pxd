# The yields that adaptors have cached, in a trie. An *entry* is one adaptor's one yield.
#
# Nodes and entries keep their numbers until `prune` frees them. Threads may share an object while
# none changes it.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from stsg._keys cimport prefetch

cdef enum:
    NONE = -1
    ROOT = 0

cdef struct Node:
    int32_t parent  # NONE at the root, and once freed
    int32_t token  # on the edge from its parent
    int32_t entry  # the first of its list, or NONE

cdef struct Entry:
    double weight  # what a chart gives the yield, before the adaptor's norm; 0 hides it
    int32_t node  # NONE once freed
    int32_t adaptor
    int32_t next  # of the same node, or NONE

cdef struct Edge:
    int32_t parent
    int32_t token
    int32_t child  # ROOT if the slot is empty, and then `parent` is NONE

cdef struct Span:
    int32_t start
    int32_t end
    int32_t number  # of a node or an entry

cdef struct Walk:  # down the trie: it has read [start, end), and looks in `slot` for the next edge
    int32_t start
    int32_t end
    int32_t node
    uint32_t slot


cdef class Yields:
    cdef vector[Node] nodes
    cdef vector[Entry] entries
    cdef vector[Edge] edges  # open addressing, at most half full
    cdef vector[int32_t] free_nodes
    cdef vector[int32_t] free_entries
    cdef int bits  # there are 2 ** bits edges

    # The entry for a yield, which is made with weight 0 if there is none.
    cdef int32_t entry(self, int adaptor, const int32_t* tokens, int length) except -1 nogil
    cdef int spell(self, int32_t entry, vector[int32_t]& tokens) except -1 nogil
    # Frees the entries of weight 0, and the nodes that then lead to none.
    cdef int prune(self) except -1 nogil
    cdef int _index(self) except -1 nogil


cdef inline uint32_t home_slot(int bits, int32_t parent, int32_t token) noexcept nogil:
    """Fibonacci hashing: the top bits of a product with 2⁶⁴ over the golden ratio."""
    return ((<uint64_t>parent << 32 | <uint64_t>token) * 0x9E3779B97F4A7C15ULL) >> (64 - bits)


cdef inline Edge* find_edge(Edge* edges, int bits, int32_t parent, int32_t token) noexcept nogil:
    """The edge's slot, or the empty one where it would go."""
    cdef uint64_t slot = home_slot(bits, parent, token)
    while edges[slot].child != ROOT and (
        (edges[slot].parent != parent) | (edges[slot].token != token)
    ):
        slot = (slot + 1) & ((1ULL << bits) - 1)
    return edges + slot


cdef inline int find_nodes(
    Yields yields, const int32_t* tokens, int length, vector[Walk]& scratch, vector[Span]& found
) except -1 nogil:
    """Puts the spans that are nodes at the front of `found`, and returns how many there are.

    The walks from all starts take a step in turn, with no branch on what they meet. So their cache
    misses overlap, and the end of a walk costs no misprediction.

    In place of branches, each result is written and then counted or not; `-hit` is all ones on a
    hit, and `hit - 1` on a miss.
    """
    cdef const Edge* edges = yields.edges.data()
    cdef int bits = yields.bits, walking = length, kept, count = 0, place, hit
    cdef uint32_t mask = (1ULL << bits) - 1, onward
    cdef Walk walk
    cdef Edge edge
    if scratch.size() < <size_t>length:
        scratch.resize(length)
    cdef Walk* walks = scratch.data()
    for place in range(length):
        walks[place] = Walk(place, place, ROOT, home_slot(bits, ROOT, tokens[place]))
    while walking:
        if found.size() < <size_t>(count + walking):
            found.resize(2 * (count + walking))
        kept = 0
        for place in range(walking):
            walk = walks[place]
            edge = edges[walk.slot]
            hit = (edge.parent == walk.node) & (edge.token == tokens[walk.end])
            walk.end += hit
            found[count] = Span(walk.start, walk.end, edge.child)
            count += hit
            walk.node ^= (walk.node ^ edge.child) & -hit  # the child, on a hit
            onward = home_slot(bits, edge.child, tokens[walk.end - (walk.end == length)])
            # On a hit, the next edge's home. On a miss, the next slot to probe.
            walk.slot = (onward & -hit) | ((walk.slot + 1) & mask & (hit - 1))
            prefetch(edges + walk.slot)
            walks[kept] = walk
            kept += (edge.child != ROOT) & (walk.end < length)
        walking = kept
    return count


cdef inline int find_entries(
    Yields yields, const int32_t* tokens, int length, vector[Walk]& scratch, vector[Span]& found
) except -1 nogil:
    """As `find_nodes`, with a span for each entry of those nodes."""
    cdef int nodes = find_nodes(yields, tokens, length, scratch, found), count = 0, place
    cdef Span span
    for place in range(nodes):
        span = found[place]
        span.number = yields.nodes[span.number].entry
        found[count] = span
        count += span.number != NONE
    place = 0  # each entry found appends its node's next
    while place < count:
        if found.size() == <size_t>count:
            found.resize(2 * count)
        span = found[place]
        span.number = yields.entries[span.number].next
        found[count] = span
        count += span.number != NONE
        place += 1
    return count
