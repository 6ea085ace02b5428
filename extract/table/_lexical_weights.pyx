"""Lexical weights: how well a rule's words translate each other, as in IBM Model 1.

For words w of one side and the n words v of the other, the weight is

    Π_w (t(w | null) + Σ_v t(w | v)) / (n + 1),  where t(w | v) = links(w, v) / total(v).

It does not depend on the rule's own links, which a sampled rule need not respect.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np

from stsg.synchronous._compose cimport KIND_BITS, WORD
from stsg.synchronous._weights cimport Weight, logarithm, multiply
from stsg.synchronous._word_pairs cimport WordPairs, value_of

cdef struct Word:
    int32_t id
    double probability  # t(word | null) + Σ t(word | v), so far


cdef double log_weight(const Word* words, size_t count, size_t others) noexcept nogil:
    cdef Weight weight = Weight(1, 0)
    cdef double each = 1.0 / (others + 1)
    cdef size_t i
    for i in range(count):
        multiply(&weight, words[i].probability * each)
    return logarithm(weight)


def lexical_weights(
    table,
    WordPairs together not None,
    const double[::1] tree_total,
    const double[::1] string_total,
    const double[::1] tree_null,
    const double[::1] string_null,
):
    """Two rows of logarithms: string given tree, and tree given string.

    `together` has the links of each pair of words. The rest, by word, are total and t(. | null).
    """
    cdef const int64_t[::1] fragment_start = table.fragment_start, string_start = table.string_start
    cdef const int32_t[::1] fragment = table.fragment, string = table.string
    cdef float[:, ::1] out = np.zeros((2, len(table)), np.float32)
    cdef vector[Word] leaves, words
    cdef Py_ssize_t rule, at
    cdef size_t i, j, leaf_count, word_count
    cdef double count
    leaves.resize(np.diff(table.fragment_start).max(initial=0))
    words.resize(np.diff(table.string_start).max(initial=0))
    with nogil:
        for rule in range(out.shape[1]):
            # Every token is written and only a word is counted, so no branch is mispredicted.
            leaf_count = word_count = 0
            for at in range(fragment_start[rule], fragment_start[rule + 1]):
                leaves[leaf_count].id = fragment[at] >> KIND_BITS
                leaf_count += fragment[at] & ((1 << KIND_BITS) - 1) == WORD
            for at in range(string_start[rule], string_start[rule + 1]):
                words[word_count].id = string[at]
                word_count += string[at] >= 0
            for j in range(word_count):
                words[j].probability = string_null[words[j].id]
            for i in range(leaf_count):
                leaves[i].probability = tree_null[leaves[i].id]
                for j in range(word_count):
                    count = value_of(&together.table, leaves[i].id, words[j].id)
                    words[j].probability += count / tree_total[leaves[i].id]
                    leaves[i].probability += count / string_total[words[j].id]
            out[0, rule] = log_weight(words.data(), word_count, leaf_count)
            out[1, rule] = log_weight(leaves.data(), leaf_count, word_count)
    return np.asarray(out)
