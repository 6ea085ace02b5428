"""Turns a rule table into a grammar's arrays."""

from libc.stdint cimport uint64_t
from libcpp.algorithm cimport is_sorted, sort
from libcpp.vector cimport vector

from stsg._keys cimport prefetch
from stsg._vectors cimport drain

import numpy as np

cdef enum:
    MANY = 2000  # keys, which NumPy sorts faster, with the processor's vectors

# Rules in `order` whose paths agree before `depth`.
cdef struct Group:
    int first
    int end
    int depth


def lexical_rules(const int64_t[::1] start, const int32_t[::1] symbols, int most_variables):
    """Those with a word in their source side, and no more variables than this."""
    cdef vector[int32_t] rules
    cdef int64_t rule, at
    cdef int words, variables
    with nogil:
        for rule in range(start.shape[0] - 1):
            words = variables = 0
            for at in range(start[rule], start[rule + 1]):
                words += symbols[at] & KIND_MASK == WORD
                variables += symbols[at] & KIND_MASK == VARIABLE
            if words and variables <= most_variables:
                rules.push_back(rule)
    return drain(rules)


def sort_by_path(
    const int64_t[::1] start, const int32_t[::1] symbols, int32_t[::1] order, bint flat
):
    """Sorts the rules in `order` by path (see _index.pxd), by a radix sort from the first step on.

    Returns how many steps each shares with the one before, and its first step that differs.
    """
    cdef Sources sources = sources_of(start, symbols, flat)
    cdef int count = len(order), i, first, size
    cdef uint64_t last_step = PAST_PATH if flat else END_OF_SOURCE
    cdef int32_t[::1] shared = np.zeros(count, np.int32)
    cdef uint32_t[::1] parting = np.zeros(count, np.uint32)
    key_array = np.empty(count, np.uint64)
    cdef uint64_t[::1] keys = key_array  # a step, and below it a rule
    cdef uint64_t* some
    cdef vector[Group] groups
    cdef Group group
    with nogil:
        if count:
            groups.push_back(Group(0, count, 0))
        while not groups.empty():
            group = groups.back()
            groups.pop_back()
            for i in range(group.first, group.end):
                if i + 16 < group.end:
                    prefetch(&start[order[i + 16]])
                    prefetch(sources.symbols + start[order[i + 8]] + group.depth)
                keys[i] = <uint64_t>step_of(&sources, order[i], group.depth) << 32 | order[i]
            some, size = &keys[group.first], group.end - group.first
            if not is_sorted(some, some + size):
                if size < MANY:
                    sort(some, some + size)
                else:
                    with gil:
                        key_array[group.first:group.end].sort()
            first = group.first
            for i in range(group.first, group.end):
                order[i] = <uint32_t>keys[i]
                if i > group.first:
                    shared[i] = group.depth + (i > first)
                    parting[i] = keys[i] >> 32
                if i + 1 == group.end or keys[i + 1] >> 32 != keys[i] >> 32:
                    if i > first and keys[i] >> 32 != last_step:
                        groups.push_back(Group(first, i + 1, group.depth + 1))
                    first = i + 1
    return np.asarray(shared), np.asarray(parting)


def string_to_tree_sides(table):
    """A table's strings, with labelled variables, and its fragments' leaves, numbered to match."""
    cdef const int64_t[::1] fragment_start = table.fragment_start, string_start = table.string_start
    cdef const int32_t[::1] fragment = table.fragment, string = table.string
    cdef Py_ssize_t rule, at, leaves = 0, count = len(table)
    cdef int token, variables
    cdef vector[int] place, number  # of each variable of the fragment, in the string
    for at in range(fragment.shape[0]):
        leaves += fragment[at] & KIND_MASK >= WORD
    cdef int32_t[::1] source = np.empty(len(string), np.int32), target = np.empty(leaves, np.int32)
    cdef int64_t[::1] target_start = np.zeros(count + 1, np.int64)
    leaves = 0
    with nogil:
        for rule in range(count):
            place.resize(string_start[rule + 1] - string_start[rule])
            number.resize(place.size())
            variables = 0
            for at in range(string_start[rule], string_start[rule + 1]):
                if string[at] >= 0:
                    source[at] = string[at] << KIND_BITS | WORD
                else:
                    place[~string[at]] = at - string_start[rule]
                    number[~string[at]] = variables
                    variables += 1
            variables = 0
            for at in range(fragment_start[rule], fragment_start[rule + 1]):
                token = fragment[at]
                if token & KIND_MASK == WORD:
                    target[leaves] = token >> KIND_BITS
                    leaves += 1
                elif token & KIND_MASK == VARIABLE:
                    source[string_start[rule] + place[variables]] = token
                    target[leaves] = ~number[variables]
                    variables += 1
                    leaves += 1
            target_start[rule + 1] = leaves
    return np.asarray(source), np.asarray(target_start), np.asarray(target)
