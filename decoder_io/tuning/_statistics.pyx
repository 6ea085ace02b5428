"""BLEU's counts for single translations, and their expectation under a log-linear model."""

from libc.math cimport INFINITY, exp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport abs
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    ORDER = 4
    # A translation's counts: its n-grams of each order that match, all of them, and the length of
    # its closest reference.
    COUNTS = 2 * ORDER + 1

cdef struct Ngram:
    uint64_t key  # 0 in a free slot
    int allowed  # the most times that one reference has it
    int seen  # so far, in the text numbered `seen_in`
    int64_t seen_in


cdef inline uint64_t extended(uint64_t key, int word) noexcept nogil:
    key = (key ^ key >> 29) * 0xBF58476D1CE4E5B9ULL + (word + 2) * 0x9E3779B97F4A7C15ULL
    return key * 0x94D049BB133111EBULL | 1


cdef inline Ngram* sighting(vector[Ngram]& table, uint64_t key, int64_t text) noexcept nogil:
    """Counts the n-gram in this text, and returns its slot, which is free if it is new."""
    cdef size_t mask = table.size() - 1, slot = key >> 32 & mask
    while table[slot].key and table[slot].key != key:
        slot = (slot + 1) & mask
    cdef Ngram* ngram = &table[slot]
    ngram.seen = ngram.seen + 1 if ngram.seen_in == text else 1
    ngram.seen_in = text
    return ngram


def count_matches(lists, const int32_t[::1] word_in_references, references, int per_input):
    """Each translation's counts and hash. Input i has the references from `i * per_input` on."""
    cdef const int64_t[::1] list_start = lists.start, start = lists.translations.start
    cdef const int32_t[::1] word = lists.translations.word, reference_word = references.word
    cdef const int64_t[::1] reference_start = references.start
    cdef float[:, ::1] counts = np.zeros((len(lists.translations), COUNTS), np.float32)
    cdef uint64_t[::1] hashes = np.empty(len(lists.translations), np.uint64)
    cdef vector[Ngram] table
    cdef Ngram* ngram
    cdef int64_t source, text, at, first, end, slots
    cdef int n, length, closest, other
    cdef uint64_t key
    with nogil:
        for source in range(list_start.shape[0] - 1):
            first, end = source * per_input, (source + 1) * per_input
            slots = 16
            while slots < 4 * ORDER * (reference_start[end] - reference_start[first]):
                slots *= 2
            table.assign(slots, Ngram(0, 0, 0, 0))
            for text in range(first, end):
                for at in range(reference_start[text], reference_start[text + 1]):
                    key = 0
                    for n in range(min(<int>ORDER, reference_start[text + 1] - at)):
                        key = extended(key, reference_word[at + n])
                        ngram = sighting(table, key, ~text)
                        ngram.key, ngram.allowed = key, max(ngram.allowed, ngram.seen)

            for text in range(list_start[source], list_start[source + 1]):
                hashes[text] = 0
                for at in range(start[text], start[text + 1]):
                    hashes[text] = extended(hashes[text], word_in_references[word[at]])
                    key = 0
                    for n in range(min(<int>ORDER, start[text + 1] - at)):
                        key = extended(key, word_in_references[word[at + n]])
                        ngram = sighting(table, key, text)
                        if not ngram.key:
                            break
                        counts[text, n] += ngram.seen <= ngram.allowed
                length, closest = start[text + 1] - start[text], -1
                for n in range(ORDER):
                    counts[text, ORDER + n] = max(length - n, 0)
                for at in range(first, end):
                    other = reference_start[at + 1] - reference_start[at]
                    if closest <= 0 or other and (  # a blank line is no reference
                        2 * abs(other - length) + (other > length)
                        < 2 * abs(closest - length) + (closest > length)
                    ):
                        closest = other
                counts[text, 2 * ORDER] = closest
    return np.asarray(counts), np.asarray(hashes)


def expectation(
    const int64_t[::1] start,
    const uint64_t[::1] string,
    const float[:, ::1] features,
    const float[:, ::1] values,
    const double[::1] weights,
):
    """The values' expected sums where p(translation) ∝ exp(score), and their gradients, which are
    their covariances with the features. Adjacent rows with one `string` are derivations of one
    translation, which is scored by its best, as in a decoder."""
    cdef Py_ssize_t width = weights.shape[0], columns = values.shape[1], source, leader, i, j, k
    cdef double[::1] expected = np.zeros(columns)
    cdef double[:, ::1] gradient = np.zeros((columns, width))
    cdef double[::1] scores = np.empty(features.shape[0])
    cdef double[::1] mean = np.zeros(columns)
    cdef double score, top, total, change
    cdef vector[Py_ssize_t] likely
    with nogil:
        for source in range(start.shape[0] - 1):
            top, total, leader = -INFINITY, 0, start[source]
            for i in range(start[source], start[source + 1]):
                score = 0
                for j in range(width):
                    score += weights[j] * features[i, j]
                scores[i] = score
                top = max(top, score)
                if i == leader or string[i] != string[leader]:
                    leader = i
                elif score > scores[leader]:
                    scores[leader], leader = -INFINITY, i
                else:
                    scores[i] = -INFINITY
            likely.clear()
            for i in range(start[source], start[source + 1]):
                if scores[i] > top - 14:  # the rest have under a millionth of the best's share
                    scores[i] = exp(scores[i] - top)
                    total += scores[i]
                    likely.push_back(i)
            for k in range(columns):
                mean[k] = 0
            for i in likely:
                scores[i] /= total
                for k in range(columns):
                    mean[k] += scores[i] * values[i, k]
            for i in likely:
                for k in range(columns):
                    change = scores[i] * (values[i, k] - mean[k])
                    for j in range(width):
                        gradient[k, j] += change * features[i, j]
            for k in range(columns):
                expected[k] += mean[k]
    return np.asarray(expected), np.asarray(gradient)
