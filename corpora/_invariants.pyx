"""Checks a Bitext in one pass, so that no other kernel need check an index."""

from libc.stdint cimport int32_t, int64_t


def first_fault(bitext, Py_ssize_t most_words, Py_ssize_t most_nodes):
    """The first pair that breaks an invariant, with the cause, or None.

    The caller has checked that each `start` array rises from 0 to the length of its columns.
    """
    cdef const int64_t[::1] node_start = bitext.trees.start, word_start = bitext.strings.start
    cdef const int64_t[::1] link_start = bitext.links.start
    cdef const int32_t[::1] label = bitext.trees.label, size = bitext.trees.size
    cdef const int32_t[::1] leaf = bitext.trees.word, word = bitext.strings.word
    cdef const int32_t[::1] string = bitext.links.string, tree = bitext.links.tree
    cdef Py_ssize_t labels = len(bitext.trees.labels), tree_words = len(bitext.trees.words)
    cdef Py_ssize_t string_words = len(bitext.strings.words)
    cdef Py_ssize_t pair, at, child, first, end, leaves, words
    cdef int64_t link, previous
    for pair in range(node_start.shape[0] - 1):
        first, end, leaves = node_start[pair], node_start[pair + 1], 0
        words = word_start[pair + 1] - word_start[pair]
        if first == end or words == 0:
            return pair, "its tree or its string is empty"
        if size[first] != end - first:
            return pair, "its root does not span its tree"
        # Backwards, so that the children's sizes are known to be sound when they are followed.
        for at in range(end - 1, first - 1, -1):
            if not (0 <= label[at] < labels and -1 <= leaf[at] < tree_words):
                return pair, "a label or word of its tree is not in the vocabulary"
            if not 1 <= size[at] <= end - at or (size[at] == 1) != (leaf[at] >= 0):
                return pair, "a node is neither a preterminal nor a phrase within the tree"
            child = at + 1
            while child < at + size[at]:
                child += size[child]
            if child != at + size[at]:
                return pair, "a node reaches past its parent"
            leaves += size[at] == 1
        if max(words, leaves) > most_words or end - first > most_nodes:
            return pair, f"it has over {most_words:,} words or {most_nodes:,} nodes"
        for at in range(word_start[pair], word_start[pair + 1]):
            if not 0 <= word[at] < string_words:
                return pair, "a word of its string is not in the vocabulary"
        previous = -1
        for at in range(link_start[pair], link_start[pair + 1]):
            if not (0 <= string[at] < words and 0 <= tree[at] < leaves):
                return pair, (
                    f"the link {string[at]}-{tree[at]} is out of range: the string has {words} "
                    f"words and the tree {leaves}"
                )
            link = <int64_t>string[at] << 32 | tree[at]
            if link <= previous:
                return pair, "its links are repeated, or not sorted by string then tree word"
            previous = link
    return None
