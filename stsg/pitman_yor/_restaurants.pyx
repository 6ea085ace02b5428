"""Seating and unseating. The likelihood and the hyperparameters are in `_inference`."""

cimport cython
from libc.math cimport INFINITY, exp

from stsg._keys cimport random_key
from stsg._memory cimport resize_table
from stsg._random cimport seeded, uniform


@cython.final
cdef class Restaurants:
    def __init__(self, int count, double discount, double concentration, *, bint has_tables=True):
        self.has_tables = has_tables
        self.rooms.resize(count)
        for restaurant in range(count):
            self.set_parameters(restaurant, discount, concentration)
        self._resize(4)

    def __len__(self):
        return self.rooms.size()

    def set_parameters(self, size_t restaurant, double discount, double concentration):
        if not 0 <= discount < 1:
            raise ValueError(f"the discount must be at least 0 and below 1, not {discount}")
        if not -discount < concentration < INFINITY:
            raise ValueError(
                f"the concentration must be finite and above minus the discount: {concentration}"
            )
        if discount and not self.has_tables:
            raise ValueError("a discount above 0 needs tables")
        self.rooms.at(restaurant).discount = discount
        self.rooms.at(restaurant).concentration = concentration

    def __getitem__(self, size_t restaurant):
        return self.rooms.at(restaurant)

    def room(self, size_t restaurant):
        return self.rooms.at(restaurant)

    cdef double probability(self, int restaurant, Key dish, double base) noexcept nogil:
        cdef Room* room = &self.rooms[restaurant]
        if room.customers == 0:
            return base
        cdef uint64_t slot = find_slot(&self.menu, dish)
        cdef double weight = self.slots[slot].customers + room.concentration * base
        if self.has_tables:
            weight += room.discount * (room.tables * base - self.seatings[slot].tables)
        return weight / (room.customers + room.concentration)

    cdef int seat(self, int restaurant, Key dish, double log_base, Random* random) except -1 nogil:
        if not self.has_tables:
            self._add_customer(restaurant, dish, log_base)
            return 0
        cdef Room* room = &self.rooms[restaurant]
        cdef uint64_t slot = find_slot(&self.menu, dish)
        cdef double old, new
        if self.slots[slot].customers:
            old = self.slots[slot].customers - room.discount * self.seatings[slot].tables
            new = (room.concentration + room.discount * room.tables) * exp(log_base)
            if uniform(random) * (old + new) < old:
                self.join(self.pick_table(dish, room.discount, random))
                return 0
        self.open_table(restaurant, dish, log_base)
        return 1

    cdef int unseat(self, Key dish, Random* random) except -1 nogil:
        cdef uint64_t slot = find_slot(&self.menu, dish)
        if self.slots[slot].customers == 0:
            raise KeyError("nobody is seated with that dish")
        if self.has_tables:
            return self.leave(self.pick_table(dish, 0, random))
        self._remove_customer(slot)
        return 0

    cdef int32_t open_table(self, int restaurant, Key dish, double log_base) except -1 nogil:
        cdef uint64_t slot = self._add_customer(restaurant, dish, log_base)
        cdef Seating* seating = &self.seatings[slot]
        cdef int32_t number = self.tables.size()
        if self.closed_tables.empty():
            self.tables.resize(number + 1)
        else:
            number = self.closed_tables.back()
            self.closed_tables.pop_back()
        cdef Table* table = &self.tables[number]
        table.dish = dish
        table.customers = 1
        table.restaurant = restaurant
        table.newer = NO_TABLE
        table.older = NO_TABLE
        if seating.tables:
            table.older = seating.newest_table
            self.tables[table.older].newer = number
        else:
            seating.oldest_table = number
        seating.newest_table = number
        seating.tables += 1
        self.rooms[restaurant].tables += 1
        return number

    cdef void join(self, int32_t table) noexcept nogil:
        self.tables[table].customers += 1
        self.slots[find_slot(&self.menu, self.tables[table].dish)].customers += 1
        self.rooms[self.tables[table].restaurant].customers += 1

    cdef int leave(self, int32_t table) except -1 nogil:
        cdef Table* left = &self.tables[table]
        cdef uint64_t slot = find_slot(&self.menu, left.dish)
        left.customers -= 1
        if left.customers == 0:
            if left.older != NO_TABLE:
                self.tables[left.older].newer = left.newer
            else:
                self.seatings[slot].oldest_table = left.newer
            if left.newer != NO_TABLE:
                self.tables[left.newer].older = left.older
            else:
                self.seatings[slot].newest_table = left.older
            self.seatings[slot].tables -= 1
            self.rooms[left.restaurant].tables -= 1
            self.closed_tables.push_back(table)
        self._remove_customer(slot)
        return left.customers == 0

    cdef int32_t pick_table(self, Key dish, double discount, Random* random) noexcept nogil:
        cdef uint64_t slot = find_slot(&self.menu, dish)
        cdef int32_t table = self.seatings[slot].oldest_table  # old tables are the large ones
        cdef double rest = self.slots[slot].customers - discount * self.seatings[slot].tables
        rest *= 1 - uniform(random)
        while self.tables[table].newer != NO_TABLE:
            rest -= self.tables[table].customers - discount
            if rest <= 0:
                break
            table = self.tables[table].newer
        return table

    cdef uint64_t _add_customer(self, int restaurant, Key dish, double log_base) except? 0 nogil:
        cdef uint64_t slot = find_slot(&self.menu, dish)
        if self.slots[slot].customers == 0:
            if 2 * <uint64_t>self.dish_count > self.menu.mask:
                self._resize(65 - self.menu.shift)
                slot = find_slot(&self.menu, dish)
            self.slots[slot].high = <uint64_t>(dish >> 64)
            self.slots[slot].low = <uint32_t>(dish >> 32)
            self.dishes[slot].log_base = log_base
            self.dishes[slot].restaurant = restaurant
            self.dish_count += 1
        self.slots[slot].customers += 1
        self.rooms[restaurant].customers += 1
        return slot

    cdef void _remove_customer(self, uint64_t slot) noexcept nogil:
        self.rooms[self.dishes[slot].restaurant].customers -= 1
        self.slots[slot].customers -= 1
        if self.slots[slot].customers:
            return
        self.dish_count -= 1
        # Pull later dishes back into the hole, so that no tombstones build up.
        cdef uint64_t mask = self.menu.mask, later = (slot + 1) & mask, home
        while self.slots[later].customers:
            home = self.slots[later].high >> self.menu.shift
            if (later - home) & mask >= (later - slot) & mask:
                self.slots[slot] = self.slots[later]
                self.dishes[slot] = self.dishes[later]
                self.slots[later].customers = 0
                if self.has_tables:
                    self.seatings[slot] = self.seatings[later]
                    self.seatings[later].tables = 0
                slot = later
            later = (later + 1) & mask

    cdef int _resize(self, int bits) except -1 nogil:
        cdef vector[Slot] slots
        cdef vector[Dish] dishes
        cdef vector[Seating] seatings
        cdef uint64_t capacity = 1ULL << bits, old, new
        resize_table(slots, capacity)
        resize_table(dishes, capacity)
        resize_table(seatings, capacity if self.has_tables else 0)
        for old in range(self.slots.size()):
            if self.slots[old].customers:
                new = self.slots[old].high >> (64 - bits)
                while slots[new].customers:
                    new = (new + 1) & (capacity - 1)
                slots[new] = self.slots[old]
                dishes[new] = self.dishes[old]
                if self.has_tables:
                    seatings[new] = self.seatings[old]
        self.slots.swap(slots)
        self.dishes.swap(dishes)
        self.seatings.swap(seatings)
        self.menu.slots = self.slots.data()
        self.menu.mask = capacity - 1
        self.menu.shift = 64 - bits
        return 0


cdef class NumberedDishes:
    """Python's way to the first restaurant: dishes are numbers, and it owns the random state."""

    cdef Restaurants restaurants
    cdef Random random

    def __init__(self, Restaurants restaurants not None, uint64_t seed):
        if restaurants.rooms.empty():
            raise ValueError("there is no restaurant")
        self.restaurants = restaurants
        self.random = seeded(seed, 0)

    def probability(self, uint64_t dish, double base):
        return self.restaurants.probability(0, random_key(0, dish), base)

    def seat(self, uint64_t dish, double log_base):
        return <bint>self.restaurants.seat(0, random_key(0, dish), log_base, &self.random)

    def unseat(self, uint64_t dish):
        return <bint>self.restaurants.unseat(random_key(0, dish), &self.random)

    def customers(self, uint64_t dish):
        return customers_of(&self.restaurants.menu, random_key(0, dish))

    def table_sizes(self, uint64_t dish):
        cdef uint64_t slot = find_slot(&self.restaurants.menu, random_key(0, dish))
        cdef int32_t table = self.restaurants.seatings.at(slot).newest_table
        sizes = []
        for _ in range(self.restaurants.seatings[slot].tables):
            sizes.append(self.restaurants.tables[table].customers)
            table = self.restaurants.tables[table].older
        return sizes[::-1]
