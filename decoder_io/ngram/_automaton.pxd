# A back-off model as an automaton whose states are its n-grams.
#
# An n-gram is named by its slot: 0 is the empty one, 1 + w is the word w, and the rest are hashed
# by (prefix, last word). Every prefix and suffix of an n-gram has a slot too.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

cdef enum:
    UNKNOWN = 0
    BEGIN = 1
    END = 2
    LONGEST = 10

cdef enum:  # flags
    IS_SUFFIX = 1  # of a longer n-gram, so words to its left can matter
    IS_CONTEXT = 2  # it can matter to the next word

cdef struct Ngram:
    uint32_t prefix
    uint32_t word
    uint32_t suffix
    float log_prob
    float backoff
    uint16_t followers  # a Bloom filter of the next words, which spares most failing probes
    uint8_t length  # 0 in a free slot
    uint8_t flags

cdef struct Table:
    Ngram* ngrams
    uint32_t first_hashed
    uint32_t end

# All that a word sequence's neighbours can see of it (Heafield et al. 2011).
cdef struct Boundary:
    # Twice its longest prefix that IS_SUFFIX, plus 1 ("closed") if more words follow that prefix.
    uint32_t left
    uint32_t right  # its longest suffix that IS_CONTEXT


cdef class Automaton:
    cdef readonly object slots  # the table's bytes
    cdef Table table
    cdef uint32_t room

    cdef int attach(self, slots, uint32_t words) except -1
    cdef uint32_t add(self, uint32_t prefix, uint32_t word) noexcept nogil


cdef inline uint16_t follower_bit(uint32_t word) noexcept nogil:
    return 1 << (word & 15)


cdef inline uint32_t home_of(const Table* lm, uint32_t prefix, uint32_t word) noexcept nogil:
    cdef uint64_t mixed = (prefix * 0x9E3779B97F4A7C15ULL ^ word) * 0xBF58476D1CE4E5B9ULL
    return lm.first_hashed + ((mixed >> 32) * (lm.end - lm.first_hashed) >> 32)


cdef inline uint32_t probe(const Table* lm, uint32_t prefix, uint32_t word) noexcept nogil:
    """The slot of this n-gram, or the free one where it belongs."""
    cdef uint32_t slot = home_of(lm, prefix, word)
    while lm.ngrams[slot].length and (
        lm.ngrams[slot].prefix != prefix or lm.ngrams[slot].word != word
    ):
        slot = slot + 1 if slot + 1 < lm.end else lm.first_hashed
    return slot


cdef inline uint32_t context_of(const Table* lm, uint32_t slot) noexcept nogil:
    while not lm.ngrams[slot].flags & IS_CONTEXT:
        slot = lm.ngrams[slot].suffix
    return slot


cdef inline Boundary sentence_start(const Table* lm) noexcept nogil:
    return Boundary(1, context_of(lm, 1 + BEGIN))


cdef inline float join(const Table* lm, Boundary* text, Boundary more) noexcept nogil:
    """Appends `more` to `text`, and returns the change in the log-probability of its words."""
    cdef const Ngram* ngrams = lm.ngrams
    cdef uint32_t prefixes[LONGEST]
    cdef uint32_t slot = more.left >> 1, context = text.right, word
    cdef int i, length = ngrams[slot].length
    cdef float change = 0
    if text.left == 0:
        text[0] = more
        return 0
    for i in range(length - 1, -1, -1):
        prefixes[i] = slot
        slot = ngrams[slot].prefix
    for i in range(length):
        word = ngrams[prefixes[i]].word
        while True:
            if ngrams[context].length <= i:  # no n-gram reaches across any more
                text.left |= 1
                text.right = more.right
                return change
            if ngrams[context].followers & follower_bit(word):
                slot = probe(lm, context, word)
                if ngrams[slot].length:
                    break
            change += ngrams[context].backoff
            context = ngrams[context].suffix
        change += ngrams[slot].log_prob - ngrams[prefixes[i]].log_prob
        if text.left == context << 1 and ngrams[slot].flags & IS_SUFFIX:
            text.left = slot << 1
        else:
            text.left |= 1
        context = context_of(lm, slot)
    if more.left & 1:
        while ngrams[context].length > length:
            change += ngrams[context].backoff
            context = ngrams[context].suffix
        text.left |= 1
        context = more.right
    text.right = context
    return change


cdef inline float append_word(const Table* lm, Boundary* text, uint32_t word) noexcept nogil:
    """Appends one word, and returns its log-probability."""
    cdef uint32_t slot = 1 + word
    cdef uint32_t left = slot << 1 if lm.ngrams[slot].flags & IS_SUFFIX else 1
    return lm.ngrams[slot].log_prob + join(lm, text, Boundary(left, context_of(lm, slot)))
