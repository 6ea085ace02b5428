"""Scanners for token lines and link lines. Each is fed UTF-8 blocks that end in LF."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcmp
from libcpp.algorithm cimport sort

import numpy as np

from corpora.scratch import Growing

cdef enum:
    FLUSH_AT = 1 << 14
    MAX_INDEX = 100_000_000


class ScanError(Exception):
    """Its arguments are the line and the cause; the caller knows the file."""


@cython.final
cdef class Column:
    """A growing int32 array."""

    def __cinit__(self):
        self.stored = Growing(np.int32)

    cdef int push(self, int32_t value) except -1:
        self.recent.push_back(value)
        return self.flush() if self.recent.size() == FLUSH_AT else 0

    cdef int flush(self) except -1:
        if not self.recent.empty():
            self.stored.extend((<char*>self.recent.data())[:self.recent.size() * sizeof(int32_t)])
            self.recent.clear()
        return 0

    cdef object array(self):
        self.flush()
        return self.stored.array()


@cython.final
cdef class Vocabulary:
    """Numbers strings in the order in which they first come."""

    def __cinit__(self):
        self.entries = []
        self.slots.assign(16, Slot(0, -1))
        self.text_start.push_back(0)

    cdef int32_t number(self, const char* text, Py_ssize_t length) except -1:
        cdef uint32_t hash = 0
        cdef Py_ssize_t at
        for at in range(length):
            hash = ((hash << 5 | hash >> 27) ^ <unsigned char>text[at]) * 0x9E3779B1U
        if 2 * self.text_start.size() > self.slots.size():
            self.grow()
        cdef Slot* slot = self.find(hash, text, length)
        if slot.number < 0:
            self.entries.append(text[:length].decode("utf-8"))
            slot[0] = Slot(hash, self.text_start.size() - 1)
            self.texts.append(text, <size_t>length)
            self.text_start.push_back(self.texts.size())
        return slot.number

    cdef Slot* find(self, uint32_t hash, const char* text, size_t length) noexcept:
        """The text's slot, or the free one where it belongs."""
        cdef size_t at = hash * self.slots.size() >> 32, first
        while self.slots[at].number >= 0:
            if self.slots[at].hash == hash:
                first = self.text_start[self.slots[at].number]
                if self.text_start[self.slots[at].number + 1] - first == length:
                    if not memcmp(self.texts.data() + first, text, length):
                        break
            at = (at + 1) & (self.slots.size() - 1)
        return &self.slots[at]

    cdef int grow(self) except -1:
        cdef vector[Slot] old = vector[Slot](2 * self.slots.size(), Slot(0, -1))
        cdef Slot slot
        self.slots.swap(old)
        for slot in old:
            if slot.number >= 0:
                self.find(slot.hash, NULL, -1)[0] = slot  # no text is that long
        return 0


def scan_tokens(blocks):
    """Return the vocabulary, each line's number of tokens, and the tokens."""
    cdef Vocabulary words = Vocabulary()
    cdef Column lengths = Column(), tokens = Column()
    cdef bytes block
    cdef const char* at
    cdef const char* end
    cdef const char* first
    cdef int32_t length = 0
    for block in blocks:
        at = block
        end = at + len(block)
        while at < end:
            first = at
            while at < end and not is_space(at[0]):
                at += 1
            if at > first:
                tokens.push(words.number(first, at - first))
                length += 1
            if at[0] == c'\n':
                lengths.push(length)
                length = 0
            at += 1
    return words.entries, lengths.array(), tokens.array()


cdef inline int64_t read_index(const char** at) noexcept:
    """The number at the cursor, or -1. A bytes object's closing NUL stops the loop."""
    cdef int64_t value = -1
    while c'0' <= at[0][0] <= c'9' and value < MAX_INDEX:
        value = 10 * max(value, 0) + at[0][0] - 48
        at[0] += 1
    return value


cdef inline int64_t read_link(const char** at) noexcept:
    """`i-j` as i << 32 | j, or -1. Gold standards write i?j, ipj, i-j-P and i-j-S too."""
    cdef int64_t left = read_index(at), right
    if left < 0 or at[0][0] not in b"-?p":
        return -1
    at[0] += 1
    right = read_index(at)
    if at[0][0] == c'-' and at[0][1] in b"PS":
        at[0] += 2
    return left << 32 | right if right >= 0 and is_space(at[0][0]) else -1


def scan_link_lines(blocks):
    """Return each line's number of distinct links, and their left and right indices, sorted.

    The cause in a ScanError is the rest of the line, from the token that is not a link.
    """
    cdef Column lengths = Column(), left = Column(), right = Column()
    cdef vector[int64_t] links
    cdef bytes block
    cdef const char* at
    cdef const char* end
    cdef const char* first
    cdef int64_t link, previous, line = 1
    cdef int32_t length
    for block in blocks:
        # The line reader leaves a byte-order mark that a blank follows.
        block = block.replace(b"\xef\xbb\xbf", b"")
        at = block
        end = at + len(block)
        while at < end:
            if not is_space(at[0]):
                first = at
                links.push_back(read_link(&at))
                if links.back() < 0:
                    raise ScanError(line, first[:end - first].partition(b"\n")[0].decode())
            if at[0] == c'\n':
                sort(links.begin(), links.end())
                length, previous = 0, -1
                for link in links:
                    if link != previous:
                        left.push(link >> 32)
                        right.push(<int32_t>link)
                        length += 1
                    previous = link
                lengths.push(length)
                links.clear()
                line += 1
            at += 1
    return lengths.array(), left.array(), right.array()
