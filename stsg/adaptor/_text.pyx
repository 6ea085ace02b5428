"""Trees and lines on the way out, a corpus at a time."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

import numpy as np

cdef enum Pending:  # what is left of a tree, on a stack
    TOKEN
    NODE
    CLOSE


def concatenated(lines):
    """Yield each line of a `Sentences` as its words, with nothing between them."""
    cdef vector[string] words = [each.encode(errors="surrogatepass") for each in lines.words]
    cdef const int64_t[::1] start = lines.start
    cdef const int32_t[::1] word = lines.word
    cdef string text
    cdef Py_ssize_t line, place
    for line in range(start.shape[0] - 1):
        text.clear()
        for place in range(start[line], start[line + 1]):
            text.append(words.at(word[place]))
        yield PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogatepass")


cdef class Unfolder:
    """By rule: a number for its parent, or -1 to hide it, and whether each child is a node."""

    cdef vector[int32_t] labels
    cdef vector[vector[uint8_t]] children

    def __init__(self, labels, children):
        self.labels, self.children = labels, children

    def unfold(self, lines, const int64_t[::1] first not None, const int32_t[::1] rule not None,
               const int64_t[::1] customers not None):
        """Where each line's brackets start, all their numbers, and the distinct opening ones.

        Line i has the nodes from `first[i]` to `first[i + 1]`, in preorder. A token's number is its
        word's. Then comes that of a closing bracket, and then each (label, customers) that opens.
        """
        cdef const int64_t[::1] start = lines.start
        cdef const int32_t[::1] word = lines.word
        cdef int64_t[::1] tree_start = np.zeros(start.shape[0], np.int64)
        cdef Py_ssize_t tokens = start[start.shape[0] - 1] - start[0]
        cdef int32_t[::1] codes = np.empty(tokens + 2 * len(rule), np.int32)  # or fewer
        cdef unordered_map[int64_t, int32_t] openings
        cdef vector[uint8_t] pending
        cdef int32_t close = len(lines.words), label, what
        cdef int64_t line, node, token, key, size = 0, labels = self.labels.size()
        for line in range(start.shape[0] - 1):
            node, token = first[line], start[line]
            pending.assign(<size_t>(node < first[line + 1]), <uint8_t>NODE)
            while not pending.empty():
                what = pending.back()
                pending.pop_back()
                if what == CLOSE:
                    codes[size] = close
                elif what == TOKEN and token < start[line + 1]:
                    codes[size] = word[token]
                    token += 1
                elif what == NODE and node < first[line + 1]:
                    label = self.labels.at(rule[node])
                    if label >= 0:
                        pending.push_back(CLOSE)
                        key = customers[node] * labels + label
                        if openings[key] == 0:
                            openings[key] = close + openings.size()
                        codes[size] = openings[key]
                    pending.insert(
                        pending.end(),
                        self.children[rule[node]].rbegin(), self.children[rule[node]].rend(),
                    )
                    node += 1
                    size -= label < 0
                else:
                    raise ValueError("the nodes are not a derivation of the line")
                size += 1
            tree_start[line + 1] = size
        numbers = dict(openings)
        keys = sorted(numbers, key=numbers.get)
        opened = [(key % labels, key // labels) for key in keys]
        return np.asarray(tree_start), np.asarray(codes)[:size], opened
