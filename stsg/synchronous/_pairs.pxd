# A kernel's view of a Bitext and of its derivations.
#
# A derivation gives each node a span of the string, or none. The root has the whole string; spans
# are not empty, nest as their nodes do, and do not otherwise overlap. A node with a span roots a
# rule, and is a variable of the rule above. Nodes and positions count from 0 within their pair.

from libc.stdint cimport int32_t, int64_t, uint16_t

from stsg._keys cimport prefetch

cdef struct Span:
    uint16_t begin
    uint16_t end  # 0 if the node has no span

cdef struct Pair:
    int64_t first_node  # in the corpus's arrays
    int nodes  # in preorder
    const int32_t* label  # by node
    const int32_t* size  # by node: the nodes of its subtree, so the next one after it is that far
    const int32_t* word  # by node: a preterminal's, or negative
    int length  # of the string
    const int32_t* string
    int links  # sorted by string position
    const int32_t* link_string  # by link: a position
    const int32_t* link_tree  # by link: a tree word's number


cdef class Pairs:
    cdef readonly object bitext
    cdef readonly int64_t count
    cdef readonly int64_t total_nodes
    cdef readonly int most_nodes, most_tree_words, most_string_words  # in any one pair
    # The Bitext's arrays.
    cdef const int64_t[::1] node_start, string_start, link_start
    cdef const int32_t[::1] label, size, word, string, link_string, link_tree

    cdef Pair at(self, int64_t index) noexcept nogil
    cdef void prefetch_place(self, int64_t index) noexcept nogil  # what `at` will read
    cdef Span* spans_in(self, object derivations) except NULL


cdef inline void prefetch_items(const void* items, int count) noexcept nogil:
    """Items of four bytes, so sixteen to a cache line. They may start anywhere in one."""
    cdef int item = 0
    while item < count + 15:
        prefetch(<const int32_t*>items + item)
        item += 16


cdef inline void find_owners(
    const Pair* pair, const Span* span, int32_t* node_owner, int32_t* word_owner
) noexcept nogil:
    """The root of the rule that each node lies in, and that each string word belongs to."""
    cdef int node, child, position
    node_owner[0] = 0
    for node in range(pair.nodes):
        if span[node].end:
            node_owner[node] = node
            for position in range(span[node].begin, span[node].end):
                word_owner[position] = node
        child = node + 1
        while child < node + pair.size[node]:
            node_owner[child] = node_owner[node]
            child += pair.size[child]


cdef inline int find_preterminals(const Pair* pair, int32_t* preterminal) noexcept nogil:
    """The node of each tree word. Returns their number."""
    cdef int node, words = 0
    for node in range(pair.nodes):
        preterminal[words] = node  # without a branch; the last node is a preterminal
        words += pair.word[node] >= 0
    return words
