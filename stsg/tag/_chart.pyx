"""A left-to-right chart over the states of `states.py`.

An item covers one piece of the input, or two with a foot between them. A *slot* is all of an
item's place but its right end: (k) for a piece from k, or (i, j, k) for the piece i..j and one
from k. *Column* l holds, for each slot, the cell of inside values of the items that end at l.

A slot also has *forward* values: the weight of every context in which an item of that slot can
hold the next word of the input. They depend on the words before k alone, so they are found
once, as in Stolcke's Earley parser, and the forward value of a word is a prefix probability.
Finding them records *links*: which slot makes which other with which finished cell. Every later
pass follows links and needs no geometry, and items that no prefix leads to are never built.

Nederhof, Sarkar & Satta (1998) write the prefix probability as inside equations over
[node, i, j, foot start, foot end], in which a span may run past the last word. Those items are the
states with a P. Their equations are linear in them, since only one child can hold the last word.
So they are evaluated from the root down, as forward values, which serves every next word at once.
The equations' cycles do not depend on the input, and `tables.py` has solved them: see `close`.
"""

cimport cython
from cython.operator cimport dereference
from libc.limits cimport LLONG_MAX
from libc.stdint cimport uint64_t
from libcpp.map cimport map
from libcpp.vector cimport vector

from stsg.tag._cell cimport (
    NOTHING, UNTOUCHED, Cell, Closure, Finder, Item, Sums, Table, add, aim, allowed, clear, close,
    find, join, last_touched, previous_touched, search,
)
from stsg.tag._wide cimport WIDE_BITS, Wide, narrow, normal, normal_times, times

cdef enum:
    CONCATENATE, JOIN, FILL, PAIR, WRAP, INNER_LEFT, INNER_RIGHT, OUTER_LEFT, OUTER_RIGHT

# The pieces of a parent in order: "c" comes from the child that has the last word, "p" from
# its partner, and "|" is the foot. The partner of "cc" is the empty string.
GEOMETRIES = {
    "pc": CONCATENATE, "cc": JOIN, "cpc": FILL, "p|c": PAIR, "cp|pc": WRAP,
    "cp|c": INNER_LEFT, "c|pc": INNER_RIGHT, "pc|c": OUTER_LEFT, "p|pc": OUTER_RIGHT,
}

cdef enum:
    GUARD_SEARCHES = 32  # about how many states a cell checks

# Where a cell is.
cdef struct Place:
    int slot
    int column  # its right end; column 0 has only the cell of the empty span

cdef struct Link:
    int geometry  # which block of a table's rows applies
    int slot  # the child once recorded, and the parent while only offered
    Place partner  # the finished cell beside or around the child

cdef struct Slot:
    int i  # i and j are 0 if there is one piece
    int j  # the end of the first piece, where the foot starts
    int k  # the start of the last piece
    vector[Item] forward  # a cell of forward values
    vector[Link] links  # in order of child

cdef struct Column:
    vector[Item] items  # the cells of all slots, the last slot first
    vector[int] ends  # slot s has the items ends[s + 1] to ends[s]


cdef Table _table(table) except *:
    cdef const int[::1] starts = table.starts, targets = table.targets
    cdef const int[::1] others = table.others, edges = table.edges
    cdef const double[::1] weights = table.weights
    if targets.shape[0] == 0:
        return Table(&starts[0], NULL, NULL, NULL, NULL)
    return Table(&starts[0], &targets[0], &others[0], &edges[0], &weights[0])


cdef Closure _closure(closure) except *:
    cdef const double[::1] scales = closure.scales
    return Closure(_table(closure.up), _table(closure.down), &scales[0])


cdef tuple _binary(const Item* item):
    if not item:
        return 0.0, 0
    return item.value.mantissa, WIDE_BITS * <long long>item.value.exponent


@cython.final
cdef class Chart:
    """Raises MemoryError at `limit` bytes; `truncate` then makes it usable again."""

    cdef object tables  # owns what the pointers below point to
    cdef Table to_parent  # by geometry and partner: the inside state that a child makes
    cdef Table to_child  # likewise, the forward state that a parent makes
    cdef Table chains  # the unary edges, by child, for counting
    cdef Closure upward, downward  # all chains: for inside values, and for forward or outside ones
    cdef const int[::1] guards  # by state: the one without which it is not built, or NOTHING
    cdef const int[::1] itself  # guards by which each state needs only itself
    cdef const unsigned char[::1] kept  # by state: whether anything looks it up later
    cdef int states  # how many there are
    cdef int start_prefix  # the state whose forward value is 1 at the start
    cdef bint wraps  # whether any item has two pieces
    cdef long long limit  # of `used_bytes`
    cdef long long item_bytes  # with its count of uses, when counting
    cdef readonly long long used_bytes

    cdef vector[Slot] slots  # by k, and parents before their children
    cdef vector[int] slot_at  # the one-piece slot of each k, which is the last of that k
    cdef vector[Column] columns  # by right end
    cdef vector[int] words  # as inside states
    cdef vector[long long] used_after  # each stage: predict 0, complete 1, predict 1, ..

    cdef Sums sums  # the one cell being built
    cdef Finder finder, guard_finder  # in the cell that is joined, and in that of the guards
    cdef map[long long, vector[Link]] offers  # by child slot, in the order to make them
    cdef vector[Item] collected  # a slot's forward values, until it is known to have any
    cdef vector[Item] sum_items  # these four own the memory of `sums` and of the finders
    cdef vector[int] sum_links, places
    cdef vector[uint64_t] touched

    def __init__(self, tables, long long limit):
        self.tables, self.limit = tables, limit
        self.to_parent, self.to_child = _table(tables.to_parent), _table(tables.to_child)
        self.chains = _table(tables.chains)
        self.upward, self.downward = _closure(tables.upward), _closure(tables.downward)
        self.guards, self.itself, self.kept = tables.guards, tables.itself, tables.kept
        self.states, self.wraps = self.guards.shape[0], tables.wraps
        self.start_prefix = tables.start_prefix
        self.item_bytes = sizeof(Item) + (sizeof(double) if tables.counting else 0)

        self.sum_items.assign(self.states, Item(Wide(0, UNTOUCHED), 0))
        self.sum_links.resize(self.states)
        self.touched.resize(self.states // 64 + 1)
        self.sums = Sums(
            self.sum_items.data(), self.sum_links.data(), self.touched.data(),
            self.touched.size(), 0, tables.maximise, False,
        )
        self.places.resize(2 * self.states)
        self.finder.places = self.places.data()
        self.guard_finder.places = self.places.data() + self.states

        # The empty span has one cell, for every position.
        self.columns.resize(1)
        for state, value in sorted(tables.empty_partners.items(), reverse=True):
            self.columns[0].items.push_back(Item(normal(value, 0), state))
        self.columns[0].ends = [self.columns[0].items.size(), 0]

    def push(self, int word):
        """Read a word, given as its inside state."""
        with nogil:
            self._predict()
            self.words.push_back(word)
            self._complete()

    def truncate(self, size_t length):
        """Forget all but the first words."""
        cdef size_t slot
        cdef vector[Link]* links
        clear(&self.sums)
        self.offers.clear()
        # The words kept have two stages each, and the prediction after them may stay too.
        self.used_after.resize(min(self.used_after.size(), 2 * length + 1))
        self.used_bytes = self.used_after.back() if self.used_after.size() else 0
        self.words.resize(self.used_after.size() // 2)
        self.columns.resize(self.words.size() + 1)
        self.slot_at.resize((self.used_after.size() + 1) // 2)
        self.slots.resize(self.slot_at.back() + 1 if self.slot_at.size() else 0)
        for slot in range(self.slots.size()):
            links = &self.slots[slot].links
            while links.size() and <size_t>links.back().slot >= self.slots.size():
                links.pop_back()

    def __len__(self):
        return self.words.size()

    def inside(self, int state):
        """A state's value over all the words, as a mantissa and a power of 2."""
        return _binary(search(self._cell(Place(0, self.words.size())), state))

    def forward(self, states):
        """The forward value of each state after all the words, likewise."""
        with nogil:
            self._predict()
        cdef Cell cell = self._forward(self.slot_at.back())
        return [_binary(search(cell, state)) for state in states]

    def best_edges(self, int slot, int column):
        """For each state of a cell: its best edge, and the places of the child and partner."""
        cdef int state
        cdef Link link
        self._sum_inside(slot, column)
        best = {}
        state = last_touched(&self.sums)
        while state != NOTHING:
            link = Link(0, slot, Place(0, 0))
            if self.sum_links[state] != NOTHING:
                link = self.slots[slot].links[self.sum_links[state]]
            best[state] = (
                self.sum_items[state].state,
                (link.slot, column),
                (link.partner.slot, link.partner.column),
            )
            state = previous_touched(&self.sums, state)
        clear(&self.sums)
        return best

    def count_edges(self, int goal, double weight, double[::1] counts):
        """Add `weight` times the expected uses of each edge, given `goal` over all the words."""
        cdef vector[vector[double]] uses  # of each item, by the cells above it
        cdef int slot, column = self.words.size()
        cdef const Item* top = search(self._cell(Place(0, column)), goal)
        if not top:
            return
        with nogil:
            uses.resize(self.columns.size())
            for column in range(<int>uses.size()):
                uses[column].resize(self.columns[column].items.size())
            uses[column][top - self.columns[column].items.data()] = weight
            for column in range(<int>uses.size() - 1, 0, -1):
                for slot in range(self.slot_at[column - 1] + 1):
                    self._count_cell(slot, column, uses, &counts[0])

    cdef inline Cell _cell(self, Place place) noexcept nogil:
        cdef Column* column = &self.columns[place.column]
        cdef int begin = column.ends[place.slot + 1]
        return Cell(column.items.data() + begin, column.ends[place.slot] - begin)

    cdef inline Cell _forward(self, int slot) noexcept nogil:
        return Cell(self.slots[slot].forward.data(), self.slots[slot].forward.size())

    cdef inline Place _span(self, int start, int end) noexcept nogil:
        return Place(self.slot_at[start], end)

    cdef int _spend(self, long long size) except -1 nogil:
        self.used_bytes += size
        if self.used_bytes > self.limit:
            raise MemoryError
        return 0

    cdef int _collect(self, vector[Item]* cell) except -1 nogil:
        """Move the sums that are allowed, and of use later, to the end of `cell`."""
        cdef int state = last_touched(&self.sums)
        while state != NOTHING:
            if self.kept[state] and allowed(state, &self.guards[0], &self.guard_finder):
                cell.push_back(Item(self.sum_items[state].value, state))
            state = previous_touched(&self.sums, state)
        clear(&self.sums)
        return 0

    cdef int _predict(self) except -1 nogil:
        """Make the slots whose last piece starts after all the words, if they are not made."""
        cdef int k = self.words.size(), parent
        cdef vector[Link] offered
        cdef long long key = 0
        if <int>self.slot_at.size() > k:
            return 0
        for parent in range(<int>self.slots.size()):
            self._offer_later_slots(parent, k)
        self.offers[LLONG_MAX].reserve(1)  # the one-piece slot is made even if nothing leads to it
        while key != LLONG_MAX:
            key = dereference(self.offers.begin()).first
            offered.swap(dereference(self.offers.begin()).second)
            self.offers.erase(key)
            if key == LLONG_MAX:
                self._make_slot(0, 0, k, offered)
            elif self._make_slot(key & 0xFFFFFFFFLL, -(key >> 32), k, offered):
                self._offer_narrower_slots(self.slots.size() - 1)
        self.slot_at.push_back(self.slots.size() - 1)
        self.used_after.push_back(self.used_bytes)
        return 0

    cdef int _offer(self, int geometry, int parent, Place partner, int i, int j) except -1 nogil:
        """Propose a child slot with the first piece i..j, or with none if j is 0."""
        # A key packs -j above i. That order, j down and then i up, puts parents first.
        cdef long long key = i - (<long long>j << 32) if j else LLONG_MAX
        if self._cell(partner).size and (j == 0 or self._cell(self._span(i, j)).size):
            self.offers[key].push_back(Link(geometry, parent, partner))
        return 0

    cdef int _offer_later_slots(self, int parent, int k) except -1 nogil:
        """The children that take over from `parent` once a partner has reached k."""
        cdef int i = self.slots[parent].i, j = self.slots[parent].j, start = self.slots[parent].k
        cdef int foot, inner = parent + 1
        if j == 0:
            self._offer(CONCATENATE, parent, Place(parent, k), 0, 0)
            if self.wraps:
                self._offer(JOIN, parent, Place(0, 0), start, k)
                for foot in range(start + 1, k):
                    self._offer(FILL, parent, self._span(foot, k), start, foot)
            return 0
        self._offer(OUTER_RIGHT, parent, Place(parent, k), 0, 0)
        self._offer(INNER_RIGHT, parent, self._span(start, k), i, j)
        while self.slots[inner].j == j:
            self._offer(WRAP, parent, Place(inner, k), i, self.slots[inner].i)
            inner += 1
        return 0

    cdef int _offer_narrower_slots(self, int parent) except -1 nogil:
        """The children whose partner has all or part of the first piece of `parent`."""
        cdef int i = self.slots[parent].i, j = self.slots[parent].j, middle
        self._offer(PAIR, parent, self._span(i, j), 0, 0)
        for middle in range(i + 1, j):
            self._offer(INNER_LEFT, parent, self._span(middle, j), i, middle)
            self._offer(OUTER_LEFT, parent, self._span(i, middle), middle, j)
        return 0

    cdef int _make_slot(self, int i, int j, int k, vector[Link]& offered) except -1 nogil:
        """Sum a slot's forward values. A two-piece slot with none is not made, and gives 0."""
        cdef int slot = self.slots.size()
        cdef size_t links = 0, index
        cdef Link link
        if k == 0 and self.start_prefix != NOTHING:
            add(&self.sums, self.start_prefix, Wide(1, 0), NOTHING)
        for index in range(offered.size()):
            link = offered[index]
            if join(
                &self.sums, &self.to_child, link.geometry * self.states,
                self._cell(link.partner), self._forward(link.slot), &self.finder,
            ):
                offered[links] = link
                links += 1
        if j:
            aim(&self.guard_finder, self._cell(self._span(i, j)), GUARD_SEARCHES)
        close(&self.sums, &self.downward, &self.guards[0], &self.guard_finder)
        self.collected.clear()
        self._collect(&self.collected)
        if j and self.collected.empty():
            return 0
        # Slots and links are in vectors that double.
        self._spend(2 * (sizeof(Slot) + links * sizeof(Link)))
        self._spend(self.collected.size() * sizeof(Item))
        self.slots.resize(slot + 1)
        self.slots[slot].i, self.slots[slot].j, self.slots[slot].k = i, j, k
        self.slots[slot].forward = self.collected
        for index in range(links):
            link = offered[index]
            self.slots[link.slot].links.push_back(Link(link.geometry, slot, link.partner))
        return 1

    cdef int _complete(self) except -1 nogil:
        """Fill the column of the last word."""
        cdef int end = self.words.size(), slot
        self.columns.resize(end + 1)
        cdef Column* column = &self.columns[end]
        self._spend(self.slots.size() * sizeof(int))
        column.ends.resize(self.slots.size() + 1)
        for slot in range(<int>self.slots.size() - 1, -1, -1):
            if self._sum_inside(slot, end):
                self._collect(&column.items)
            column.ends[slot] = column.items.size()
            self._spend((column.ends[slot] - column.ends[slot + 1]) * self.item_bytes)
        column.items.shrink_to_fit()
        self.used_after.push_back(self.used_bytes)
        return 0

    cdef bint _sum_inside(self, int slot, int column) noexcept nogil:
        """Leave a cell's inside values in the sums. Are there any?"""
        cdef int last_slot = self.slot_at[column - 1], index
        cdef bint found = slot == last_slot
        cdef Link link
        cdef Cell child
        for index in range(<int>self.slots[slot].links.size()):
            link = self.slots[slot].links[index]
            if link.slot > last_slot:
                break
            child = self._cell(Place(link.slot, column))
            if child.size:
                self.sums.link = index
                found |= join(
                    &self.sums, &self.to_parent, link.geometry * self.states,
                    self._cell(link.partner), child, &self.finder,
                )
        self.sums.link = NOTHING
        if slot == last_slot:
            add(&self.sums, self.words[column - 1], Wide(1, 0), NOTHING)
        if found:
            aim(&self.guard_finder, self._forward(slot), GUARD_SEARCHES)
            close(&self.sums, &self.upward, &self.guards[0], &self.guard_finder)
        return found

    cdef void _count_cell(
        self, int slot, int column, vector[vector[double]]& uses, double* counts
    ) noexcept nogil:
        """Turn the uses of a cell's items into outside values, and count the edges under them."""
        cdef Cell cell = self._cell(Place(slot, column))
        cdef double* used = uses[column].data() + self.columns[column].ends[slot + 1]
        cdef int place, entry
        cdef Item item
        cdef Wide ratio
        cdef Link link
        self.sums.changed = False
        for place in range(cell.size):
            item = cell.items[place]
            if used[place] > 0:  # uses / inside is outside / total
                ratio = normal(used[place], -item.value.exponent)
                ratio = normal(ratio.mantissa / item.value.mantissa, ratio.exponent)
                add(&self.sums, item.state, ratio, NOTHING)
        if not self.sums.changed:
            return
        aim(&self.guard_finder, cell, cell.size)
        close(&self.sums, &self.downward, &self.itself[0], &self.guard_finder)
        for place in range(cell.size):
            item = cell.items[place]
            for entry in range(self.chains.starts[item.state], self.chains.starts[item.state + 1]):
                counts[self.chains.edges[entry]] += self._expected(
                    self.chains.targets[entry], item.value, normal(self.chains.weights[entry], 0)
                )
        for entry in range(<int>self.slots[slot].links.size()):
            link = self.slots[slot].links[entry]
            if link.slot > self.slot_at[column - 1]:
                break
            self._count_link(link, column, uses, counts)
        clear(&self.sums)

    cdef void _count_link(
        self, Link link, int column, vector[vector[double]]& uses, double* counts
    ) noexcept nogil:
        """Count the binary edges of one link, and pass their uses on to both children."""
        cdef Cell child = self._cell(Place(link.slot, column)), partner = self._cell(link.partner)
        cdef const int* starts = self.to_parent.starts + link.geometry * self.states
        cdef const Item* partner_items = self.columns[link.partner.column].items.data()
        cdef const Item* item
        cdef const Item* match
        cdef int place, entry
        cdef double count
        aim(&self.finder, child, 4 * partner.size)
        for place in range(partner.size if child.size else 0):
            item = &partner.items[place]
            for entry in range(starts[item.state], starts[item.state + 1]):
                match = find(&self.finder, self.to_parent.others[entry])
                if match:
                    count = self._expected(self.to_parent.targets[entry], item.value, match.value)
                    counts[self.to_parent.edges[entry]] += count
                    uses[column][match - self.columns[column].items.data()] += count
                    uses[link.partner.column][item - partner_items] += count

    cdef inline double _expected(self, int parent, Wide a, Wide b) noexcept nogil:
        """The uses of an edge from a and b, while the sums hold outside values."""
        cdef Wide count = self.sum_items[parent].value
        if count.exponent == UNTOUCHED:
            return 0
        count = times(count, normal_times(a, b))
        return narrow(count.mantissa, count.exponent)
