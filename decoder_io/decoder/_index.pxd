# The order in which a grammar's rules are looked up.
#
# A rule's *path* is its source side's symbols and then END_OF_SOURCE. In a string, the variables
# come without their labels, which follow the end from left to right: so the parser matches the
# words first, once for all the ways to label them.

from libc.stdint cimport int32_t, int64_t, uint32_t

from stsg.synchronous._compose cimport KIND_BITS, VARIABLE

cdef enum:
    KIND_MASK = (1 << KIND_BITS) - 1
    END_OF_SOURCE = 0

cdef struct Sources:
    const int64_t* start
    const int32_t* symbols
    bint are_strings


cdef inline uint32_t key_of(int kind, int symbol) noexcept nogil:
    """A step of a path. Variables sort last."""
    return <uint32_t>(kind + 1) << 29 | <uint32_t>symbol


cdef inline uint32_t step_of(const Sources* sources, int rule, int depth) noexcept nogil:
    """Of the rule's path: a key, END_OF_SOURCE, or 1 + a label. Past the last it is 0."""
    cdef const int32_t* symbols = sources.symbols + sources.start[rule]
    cdef int at, length = sources.start[rule + 1] - sources.start[rule]
    if depth < length:
        if sources.are_strings and symbols[depth] & KIND_MASK == VARIABLE:
            return key_of(VARIABLE, 0)
        return key_of(symbols[depth] & KIND_MASK, symbols[depth] >> KIND_BITS)
    if sources.are_strings and depth > length:
        for at in range(length):
            depth -= symbols[at] & KIND_MASK == VARIABLE
            if depth == length:
                return 1 + (symbols[at] >> KIND_BITS)
    return 0


cdef inline Sources sources_of(
    const int64_t[::1] start, const int32_t[::1] symbols, bint are_strings
) noexcept:
    cdef Sources sources = Sources(&start[0], NULL, are_strings)
    if symbols.shape[0]:
        sources.symbols = &symbols[0]
    return sources
