# The arithmetic of one chart cell. Nothing here knows where in the input a cell lies.
# A stored cell is a run of items with normal values, in decreasing order of state.

from libc.limits cimport INT_MIN
from libc.stdint cimport uint64_t

from stsg.tag._wide cimport Wide, narrow, normal, normal_times, times

cdef extern from *:
    int lowest_bit "__builtin_ctzll" (uint64_t) noexcept nogil
    int leading_zeros "__builtin_clzll" (uint64_t) noexcept nogil

cdef enum:
    UNTOUCHED = INT_MIN  # the exponent of a sum with no terms
    NOTHING = -1

cdef struct Item:
    Wide value  # inside or forward
    int state  # as the chart numbers them

cdef struct Cell:
    const Item* items
    int size

# The entries of row r are starts[r] to starts[r + 1]; see tables.Table.
cdef struct Table:
    const int* starts
    const int* targets  # the state that is added to
    const int* others  # in a join, the state that the other cell must have
    const int* edges  # the grammar's edge, for best derivations and counts
    const double* weights  # of a unary step; a join's is 1

# All chains of unary edges, as two triangular sweeps with a scaling between them.
cdef struct Closure:
    Table up  # to higher states, swept in rising order
    Table down  # to lower ones, in falling order
    const double* scales  # by state: the sum over its own cycles

# Finds states in a cell. `places` is never cleared, so what it says is checked.
cdef struct Finder:
    Cell cell
    int* places  # by state: where it is in the cell, if it is
    bint indexed  # if not, `places` was not worth filling, and the cell is bisected

# The cell being built, dense over states. An item's `state` holds the edge of its best term.
cdef struct Sums:
    Item* items  # by state
    int* links  # the link of each best term
    uint64_t* touched  # a bit for each state with a term, so that a sparse cell is swept quickly
    int blocks  # of 64 such bits
    int link  # the one whose terms are being added
    bint maximise  # keep the greatest term, not the sum
    bint changed  # set by a state's first term, and by a better one


cdef inline void aim(Finder* finder, Cell cell, int expected_searches) noexcept nogil:
    """Point the finder at a cell. One bisection costs about as much as indexing 16 items."""
    cdef int place
    finder.cell = cell
    finder.indexed = cell.size <= 16 * <long long>expected_searches
    if finder.indexed:
        for place in range(cell.size):
            finder.places[cell.items[place].state] = place


cdef inline const Item* search(Cell cell, int state) noexcept nogil:
    cdef int low = 0, high = cell.size, middle
    while low < high:
        middle = (low + high) // 2
        if cell.items[middle].state > state:
            low = middle + 1
        else:
            high = middle
    return &cell.items[low] if low < cell.size and cell.items[low].state == state else NULL


cdef inline const Item* find(const Finder* finder, int state) noexcept nogil:
    if not finder.indexed:
        return search(finder.cell, state)
    cdef int place = finder.places[state]
    if place < finder.cell.size and finder.cell.items[place].state == state:
        return &finder.cell.items[place]
    return NULL


cdef inline void add(Sums* sums, int state, Wide term, int edge) noexcept nogil:
    """Nearly all terms share their sum's exponent. Any other pair takes the greater of the two."""
    cdef Item* item = &sums.items[state]
    if item.value.exponent == term.exponent and not sums.maximise:
        item.value.mantissa += term.mantissa
        return
    if item.value.exponent == UNTOUCHED:
        sums.touched[state >> 6] |= 1ULL << (state & 63)
    else:
        if term.exponent > item.value.exponent:
            item.value.mantissa = narrow(item.value.mantissa, item.value.exponent - term.exponent)
            item.value.exponent = term.exponent
        term.mantissa = narrow(term.mantissa, term.exponent - item.value.exponent)
        term.exponent = item.value.exponent
        if not sums.maximise:
            term.mantissa += item.value.mantissa
        elif term.mantissa <= item.value.mantissa:
            return
    item.value = term
    item.state = edge
    sums.links[state] = sums.link
    sums.changed = True


cdef inline bint join(
    Sums* sums, const Table* table, int first_row, Cell partner, Cell other, Finder* finder
) noexcept nogil:
    """Add every product of two items that the table allows. Was there one?"""
    cdef const int* starts = table.starts + first_row
    cdef const Item* match
    cdef Item item
    cdef bint found = False
    cdef int place, entry
    aim(finder, other, 4 * partner.size)
    for place in range(partner.size):
        item = partner.items[place]
        for entry in range(starts[item.state], starts[item.state + 1]):
            match = find(finder, table.others[entry])
            if match:
                add(sums, table.targets[entry], times(item.value, match.value), table.edges[entry])
                found = True
    return found


cdef inline int next_touched(const Sums* sums, int state) noexcept nogil:
    """The least touched state from `state` on. There is a spare block, so it may be any + 1."""
    cdef int block = state >> 6
    cdef uint64_t bits = sums.touched[block] & (~0ULL << (state & 63))
    while not bits:
        block += 1
        if block == sums.blocks:
            return NOTHING
        bits = sums.touched[block]
    return 64 * block + lowest_bit(bits)


cdef inline int previous_touched(const Sums* sums, int state) noexcept nogil:
    """The greatest touched state below `state`."""
    cdef int block = state >> 6
    cdef uint64_t bits = sums.touched[block] & ((1ULL << (state & 63)) - 1)
    while not bits:
        block -= 1
        if block < 0:
            return NOTHING
        bits = sums.touched[block]
    return 64 * block + 63 - leading_zeros(bits)


cdef inline int last_touched(const Sums* sums) noexcept nogil:
    return previous_touched(sums, 64 * sums.blocks - 1)


cdef inline bint allowed(int state, const int* guards, const Finder* finder) noexcept nogil:
    return guards[state] == NOTHING or find(finder, guards[state]) != NULL


cdef inline void spread(Sums* sums, const Table* table, int state) noexcept nogil:
    """Add a state's value along its row of unary steps."""
    cdef Wide value = normal(sums.items[state].value.mantissa, sums.items[state].value.exponent)
    cdef int entry
    sums.items[state].value = value
    for entry in range(table.starts[state], table.starts[state + 1]):
        add(
            sums, table.targets[entry], times(value, normal(table.weights[entry], 0)),
            table.edges[entry],
        )


cdef inline void close(
    Sums* sums, const Closure* closure, const int* guards, const Finder* finder
) noexcept nogil:
    """Follow all chains from the states whose guards the finder has, and leave them normal.

    Maximising, `up` holds the unary edges themselves, and is swept until nothing improves.
    """
    cdef int state
    while True:
        sums.changed = False
        state = next_touched(sums, 0)
        while state != NOTHING:
            if allowed(state, guards, finder):
                spread(sums, &closure.up, state)
                sums.items[state].value = normal_times(
                    sums.items[state].value, Wide(closure.scales[state], 0)
                )
            state = next_touched(sums, state + 1)
        if not sums.maximise:
            break
        if not sums.changed:
            return
    state = last_touched(sums)
    while state != NOTHING:
        if allowed(state, guards, finder):
            spread(sums, &closure.down, state)
        state = previous_touched(sums, state)


cdef inline void clear(Sums* sums) noexcept nogil:
    cdef int block
    for block in range(sums.blocks):
        while sums.touched[block]:
            sums.items[64 * block + lowest_bit(sums.touched[block])].value.exponent = UNTOUCHED
            sums.touched[block] &= sums.touched[block] - 1  # clears the lowest bit
