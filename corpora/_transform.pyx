"""Kernels that rearrange the arrays of corpora.bitext, whose invariants they rely on."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.algorithm cimport lower_bound, sort, unique
from libcpp.string cimport string as text_t, to_string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

import numpy as np

from corpora import scratch


def keep_items(int32_t[::1] values, const int64_t[::1] start, const uint8_t[::1] keep):
    """Move the kept items' values to the front, in place."""
    cdef Py_ssize_t item, at, kept = 0
    with nogil:
        for item in range(keep.shape[0]):
            if keep[item] and kept == start[item]:  # they are in place, and their pages stay clean
                kept = start[item + 1]
            elif keep[item]:
                for at in range(start[item], start[item + 1]):
                    values[kept] = values[at]
                    kept += 1


def renumber(int32_t[::1] values, list names):
    """Renumber in place by first use, merging equal names, and return the names in use."""
    cdef vector[int32_t] renumbered = vector[int32_t](len(names), -1)
    cdef dict numbers = {}
    cdef Py_ssize_t at
    cdef int32_t value
    for at in range(values.shape[0]):
        value = values[at]
        if value >= 0:
            if renumbered[value] < 0:
                renumbered[value] = numbers.setdefault(names[value], len(numbers))
            values[at] = renumbered[value]
    return list(numbers)


def first_uses(int32_t[::1] values, Py_ssize_t count, int tag_bits=0, int tag=0):
    """Renumber numbers below `count` in place by first use, and return the old ones in that order.

    A value is `number << tag_bits | tag`. Negative ones, and those with another tag, stay.
    """
    cdef int32_t[::1] renumbered = np.zeros(count + 1, np.int32)  # by 1 + old: 1 + new
    cdef int32_t[::1] used = np.empty(min(count, len(values)), np.int32)
    cdef int32_t value, old, found = 0, mask = (1 << tag_bits) - 1
    cdef Py_ssize_t at
    with nogil:
        renumbered[0] = 1  # for the values that stay, so that they need no branch
        for at in range(values.shape[0]):
            value = values[at]
            old = (1 + (value >> tag_bits)) * ((value >= 0) & (value & mask == tag))
            if not renumbered[old]:
                used[found] = old - 1
                found += 1
                renumbered[old] = found
            values[at] = value + (renumbered[old] - old) * (old > 0) * (mask + 1)
    return used.base[:found]


def gather_rows(const int64_t[::1] start, const int32_t[::1] items, rows):
    """The chosen rows of a ragged array, as starts and items."""
    edges = np.asarray(start)
    cdef const int64_t[::1] first = edges[:len(start) - 1][rows]
    lengths = edges[1:][rows] - first
    cdef const int64_t[::1] new_start = np.concatenate(([0], np.cumsum(lengths)))
    cdef int32_t[::1] taken = np.empty(new_start[len(first)], np.int32)
    cdef Py_ssize_t row, length
    with nogil:
        for row in range(first.shape[0]):
            length = new_start[row + 1] - new_start[row]
            if length:
                memcpy(&taken[new_start[row]], &items[first[row]], length * sizeof(int32_t))
    return new_start.base, taken.base


def count_words(const int32_t[::1] word, const int64_t[::1] start):
    """The number of words in each tree."""
    result = np.zeros(start.shape[0] - 1, np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t tree, node
    with nogil:
        for tree in range(counts.shape[0]):
            for node in range(start[tree], start[tree + 1]):
                counts[tree] += word[node] >= 0
    return result


def sort_links(int32_t[::1] major, int32_t[::1] minor, const int64_t[::1] start):
    """Sort each pair's links in place."""
    cdef vector[int64_t] keys
    cdef Py_ssize_t pair, at
    with nogil:
        for pair in range(start.shape[0] - 1):
            keys.clear()  # major << 32 | minor, so that one comparison orders two links
            for at in range(start[pair], start[pair + 1]):
                keys.push_back(<int64_t>major[at] << 32 | minor[at])
            sort(keys.begin(), keys.end())
            for at in range(start[pair], start[pair + 1]):
                major[at] = keys[at - start[pair]] >> 32
                minor[at] = <int32_t>keys[at - start[pair]]


cdef inline Py_ssize_t count_children(const int32_t* size) noexcept nogil:
    """Of the node whose size this points at."""
    cdef Py_ssize_t count = 0, child = 1
    while child < size[0]:
        count, child = count + 1, child + size[child]
    return count


def wide_labels(trees):
    """The labels of the nodes that have more than two children."""
    cdef const int32_t[::1] label = trees.label, size = trees.size
    result = np.zeros(len(trees.labels), np.uint8)
    cdef uint8_t[::1] is_wide = result
    cdef Py_ssize_t node
    with nogil:
        for node in range(size.shape[0]):
            if not is_wide[label[node]]:
                is_wide[label[node]] = count_children(&size[node]) > 2
    return np.flatnonzero(result).tolist()


cdef class _Heads:
    """Finds head children, asking `rank` once for each pair of parent and child labels."""

    cdef unordered_map[int64_t, int32_t] ranks  # by parent << 32 | child
    cdef object rank

    cdef Py_ssize_t find(self, int32_t parent, vector[int32_t]& children) except -1:
        cdef Py_ssize_t child, head = 0
        cdef int32_t rank, best = 0
        cdef int64_t key
        for child in range(<Py_ssize_t>children.size()):
            key = <int64_t>parent << 32 | children[child]
            if not self.ranks.count(key):
                self.ranks[key] = self.rank(parent, children[child])
            rank = self.ranks[key]
            # An odd rank asks for the last of equal children.
            if child == 0 or rank < best or (rank == best and rank & 1):
                head, best = child, rank
        return head


def binarize_nodes(trees, rank):
    """Return start, label, size and word, with label L + len(trees.labels) standing for L'.

    The head child has the lowest rank(parent label, child label): the last such child if that
    rank is odd, else the first. It joins its right siblings first, then its left ones.

    A node of n > 2 children becomes n - 1 nodes. So a backward pass over a tree gives each
    subtree's new size, and with those a forward pass writes each node straight to its new place.
    """
    cdef const int64_t[::1] start = trees.start
    cdef const int32_t[::1] label = trees.label, size = trees.size, word = trees.word
    cdef int32_t barred = len(trees.labels)  # added to a label, it gives that of the new nodes
    cdef Py_ssize_t tree, node, child, first, count, head, at, low, high, total = 0
    for node in range(size.shape[0]):
        total += max(1, count_children(&size[node]) - 1)

    result = (np.zeros_like(trees.start), *[scratch.zeros(total, np.int32) for _ in range(3)])
    cdef int64_t[::1] new_start = result[0]
    cdef int32_t[::1] new_label = result[1], new_size = result[2], new_word = result[3]
    cdef _Heads heads = _Heads()
    heads.rank = rank
    cdef vector[int64_t] grown, place  # per node of one tree: its new size, and where it goes
    cdef vector[int32_t] children, child_labels
    cdef int64_t remaining
    for tree in range(start.shape[0] - 1):
        first = start[tree]
        grown.assign(start[tree + 1] - first, 0)
        place.assign(grown.size(), new_start[tree])
        for node in range(<Py_ssize_t>grown.size() - 1, -1, -1):
            count, child = 0, node + 1
            while child < node + size[first + node]:
                grown[node] += grown[child]
                count, child = count + 1, child + size[first + child]
            grown[node] += max(1, count - 1)
        new_start[tree + 1] = new_start[tree] + (0 if grown.empty() else grown[0])

        for node in range(<Py_ssize_t>grown.size()):
            at, remaining = place[node], grown[node]
            new_label[at], new_word[at] = label[first + node], word[first + node]
            new_size[at] = remaining
            children.clear()
            child_labels.clear()
            child = node + 1
            while child < node + size[first + node]:
                children.push_back(child)
                child_labels.push_back(label[first + child])
                child += size[first + child]
            if children.empty():
                continue
            low, high = 0, children.size() - 1
            head = heads.find(label[first + node], child_labels) if high > 1 else 0
            # Peel off the outermost child; what is left, if not one child, is a new node.
            while low < high:
                if low < head:
                    child, low = children[low], low + 1
                    place[child] = at + 1
                    at += grown[child]
                else:
                    child, high = children[high], high - 1
                    place[child] = at + remaining - grown[child]
                remaining -= grown[child] + 1
                if low < high:
                    at += 1
                    new_label[at], new_word[at] = label[first + node] + barred, -1
                    new_size[at] = remaining
            place[children[low]] = at + 1
    return result


cdef enum:
    IN_FIRST = 1
    IN_SECOND = 2
    CHOSEN = 3

# (tree, string) steps, in the order in which Moses's symal tries them.
cdef int64_t[8] TREE_STEP = [-1, 0, 1, 0, -1, -1, 1, 1]
cdef int64_t[8] STRING_STEP = [0, -1, 0, 1, -1, 1, -1, 1]


cdef class _Union:
    """One pair's links in either direction, as sorted keys tree << 32 | string."""

    cdef vector[int64_t] keys
    cdef vector[uint8_t] state  # by key: IN_FIRST, IN_SECOND, or CHOSEN, which is both
    cdef vector[uint8_t] tree_linked, string_linked  # by word: whether a chosen link has it

    cdef Py_ssize_t find(self, int64_t key) noexcept nogil:
        cdef size_t at = lower_bound(self.keys.begin(), self.keys.end(), key) - self.keys.begin()
        return <Py_ssize_t>at if at < self.keys.size() and self.keys[at] == key else -1

    cdef int linked_ends(self, Py_ssize_t at) noexcept nogil:
        return self.tree_linked[self.keys[at] >> 32] + self.string_linked[<int32_t>self.keys[at]]

    cdef void choose(self, Py_ssize_t at) noexcept nogil:
        self.state[at] = CHOSEN
        self.tree_linked[self.keys[at] >> 32] = True
        self.string_linked[<int32_t>self.keys[at]] = True

    cdef int grow_diag_final_and(self) except -1 nogil:
        """The heuristic of Koehn et al. (2005).

        From the intersection, choose each link that neighbours a chosen one and has an unlinked
        end, until there is none. Then choose those of each direction with both ends unlinked.
        """
        cdef Py_ssize_t at, step, near, count = self.keys.size()
        cdef int32_t last_string = 0, direction
        cdef bint grew = True
        for at in range(count):
            last_string = max(last_string, <int32_t>self.keys[at])
        self.tree_linked.assign((self.keys.back() >> 32) + 1, False)
        self.string_linked.assign(last_string + 1, False)
        for at in range(count):
            if self.state[at] == CHOSEN:
                self.choose(at)
        while grew:
            grew = False
            for at in range(count):
                if self.state[at] != CHOSEN:
                    continue
                for step in range(8):
                    near = self.find(
                        self.keys[at] + TREE_STEP[step] * (<int64_t>1 << 32) + STRING_STEP[step]
                    )
                    if near >= 0 and self.linked_ends(near) < 2:
                        self.choose(near)
                        grew = True
        for direction in range(IN_FIRST, IN_SECOND + 1):
            for at in range(count):
                if self.state[at] == direction and self.linked_ends(at) == 0:
                    self.choose(at)
        return 0


def join_links(first, second, bint grow, bint take_all):
    """Return start, string and tree of the intersection, grown if asked, or of the union.

    Each pair's links come sorted by tree word.
    """
    cdef const int64_t[::1] start_a = first.start, start_b = second.start
    cdef const int32_t[::1] string_a = first.string, tree_a = first.tree
    cdef const int32_t[::1] string_b = second.string, tree_b = second.tree
    cdef Py_ssize_t pair, at, total = 0, most = tree_a.shape[0] + tree_b.shape[0]
    result = np.zeros_like(first.start), scratch.zeros(most, "i4"), scratch.zeros(most, "i4")
    cdef int64_t[::1] start = result[0]
    cdef int32_t[::1] string = result[1], tree = result[2]
    cdef _Union links = _Union()
    with nogil:
        for pair in range(start.shape[0] - 1):
            links.keys.clear()
            for at in range(start_a[pair], start_a[pair + 1]):
                links.keys.push_back(<int64_t>tree_a[at] << 32 | string_a[at])
            for at in range(start_b[pair], start_b[pair + 1]):
                links.keys.push_back(<int64_t>tree_b[at] << 32 | string_b[at])
            sort(links.keys.begin(), links.keys.end())
            links.keys.erase(unique(links.keys.begin(), links.keys.end()), links.keys.end())
            links.state.assign(links.keys.size(), 0)
            for at in range(start_a[pair], start_a[pair + 1]):
                links.state[links.find(<int64_t>tree_a[at] << 32 | string_a[at])] |= IN_FIRST
            for at in range(start_b[pair], start_b[pair + 1]):
                links.state[links.find(<int64_t>tree_b[at] << 32 | string_b[at])] |= IN_SECOND
            if grow and not links.keys.empty():
                links.grow_diag_final_and()
            for at in range(<Py_ssize_t>links.keys.size()):
                if take_all or links.state[at] == CHOSEN:
                    tree[total], string[total] = links.keys[at] >> 32, <int32_t>links.keys[at]
                    total += 1
            start[pair + 1] = total
    return result[0], result[1][:total], result[2][:total]


def spell_links(links, const int64_t[::1] line, int64_t lines):
    """So many lines of `i-j`, with the k-th pair's links on `line[k]`. These must rise."""
    cdef const int64_t[::1] start = links.start
    cdef const int32_t[::1] left = links.string, right = links.tree
    cdef int64_t pair, at, done = 0
    cdef text_t text
    with nogil:
        for pair in range(line.shape[0]):
            text.append(<size_t>(line[pair] - done), <char>c'\n')
            done = line[pair]
            for at in range(start[pair], start[pair + 1]):
                if at > start[pair]:
                    text.push_back(c' ')
                text.append(to_string(left[at])).push_back(c'-')
                text.append(to_string(right[at]))
        text.append(<size_t>(lines - done), <char>c'\n')
    return text
