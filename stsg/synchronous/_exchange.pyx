"""Keeps the shards' counts in step. See _exchange.pxd. Mail has an item for each shard."""

cimport cython

from stsg._key_index cimport prefetch_key
from stsg._keys cimport Key
from stsg._random cimport scramble
from stsg.pitman_yor._restaurants cimport customers_of, prefetch_change
from stsg.synchronous._audiences cimport GROUPS, audience_of, prefetch_feature
from stsg.synchronous._scorer cimport ScoredRule
from stsg.synchronous._weights cimport logarithm

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(unsigned long long bits) noexcept nogil

cdef enum:
    AHEAD = 8  # items between a prefetch and its use


@cython.final
cdef class Exchange:
    def __init__(self, Restaurants counts not None, Audiences audiences not None):
        self.counts, self.audiences, self._index = counts, audiences, KeyIndex()
        self.ledger = Restaurants(len(counts), 0, 1, has_tables=False, is_dense=True)
        self._totals.resize(len(counts))
        self._mail.resize(audiences.shards)

    cdef int note(self, Scorer scorer, int root, int customers) except -1 nogil:
        cdef const ScoredRule* rule = &scorer.rules[root].scored
        cdef size_t first = self._features.size()
        self.audiences.list_features(scorer, root, self._features)
        cdef Count count = Count(<uint64_t>(rule.key >> 64), <uint32_t>(rule.key >> 32), customers)
        self._changes.push_back(
            Change(count, rule.base, first, self._features.size() - first, rule.label)
        )
        return 0

    def report(self):
        cdef vector[int32_t] by_label = vector[int32_t](self._totals.size())
        cdef const uint32_t* features = self._features.data()
        cdef const Change* change
        cdef Audience audience
        cdef Report report
        cdef size_t count, i
        cdef int k
        with nogil:
            self.handled += self._changes.size()
            count = self._net_changes()
            for i in range(count):
                change = &self._changes[min(i + AHEAD, count - 1)]
                for k in range(change.features):
                    prefetch_feature(self.audiences, features[change.first_feature + k])
                change = &self._changes[i]
                audience = audience_of(
                    self.audiences, features + change.first_feature, change.features
                )
                report = Report(change.count, logarithm(change.base), audience, change.label)
                post(self._mail, report)
                by_label[change.label] += change.count.customers
            for k in range(<int>by_label.size()):
                if by_label[k]:
                    report = Report(Count(0, k, by_label[k]), 0, self.audiences.everyone, k)
                    post(self._mail, report)
            self._changes.clear()
            self._features.clear()
        return self._take_mail()

    def settle(self, reports, double tolerance):
        """A change below this share of its count is held back."""
        cdef const Settled* settled
        cdef const Report* items
        cdef Audience hearers
        cdef Count count
        cdef bytes theirs
        cdef size_t i, size, held = 0
        cdef int64_t entered
        cdef int shard
        with nogil:
            self._index.clear()
            for i in range(self._settled.size()):
                self._index.number(index_key(self._settled[i].total.count))
        for shard, theirs in enumerate(reports):
            items, size = <const Report*><const char*>theirs, len(theirs) // sizeof(Report)
            with nogil:
                self._add_reports(shard, items, size)
        with nogil:
            for i in range(self._settled.size()):
                if i + AHEAD < self._settled.size():
                    prefetch_change(self.ledger, key_of(self._settled[i + AHEAD].total.count))
                settled = &self._settled[i]
                count, entered = settled.total.count, self._entered(&settled.total)
                if max(count.customers, -count.customers) < tolerance * entered:
                    self._settled[held] = settled[0]
                    held += 1
                    continue
                hearers = settled.total.audience if count.customers else settled.reporters
                count.customers += entered
                self._enter(&settled.total)
                while hearers:
                    shard = lowest_bit(hearers)
                    hearers &= hearers - 1
                    while shard < self.audiences.shards:
                        if shard != settled.sole_reporter:
                            self._mail[shard].append(<const char*>&count, sizeof(Count))
                        shard += GROUPS
            self._settled.resize(held)
        return self._take_mail()

    def correct(self, counts):
        cdef const Count* items
        cdef bytes theirs
        cdef size_t i, size
        for theirs in counts:
            items, size = <const Count*><const char*>theirs, len(theirs) // sizeof(Count)
            self.handled += size
            with nogil:
                for i in range(size):
                    if i + AHEAD < size:
                        prefetch_change(self.counts, key_of(items[i + AHEAD]))
                    if items[i].high:
                        self.counts.assign(key_of(items[i]), items[i].customers)
                    else:
                        self.counts.assign_total(items[i].low, items[i].customers)

    cdef list _take_mail(self):
        cdef list mail = self._mail
        cdef size_t shard
        for shard in range(self._mail.size()):
            self._mail[shard].clear()
        return mail

    cdef size_t _net_changes(self) except? 0 nogil:
        """Leaves one change for each rule whose count differs, and returns their number."""
        cdef Change* changes = self._changes.data()
        cdef size_t count = self._changes.size(), kept = 0, i
        cdef int32_t known, number
        self._index.clear()
        for i in range(count):
            prefetch_key(self._index, index_key(changes[min(i + AHEAD, count - 1)].count))
            known, number = self._index.count, self._index.number(index_key(changes[i].count))
            if number == known:
                changes[number] = changes[i]
            else:
                changes[number].count.customers += changes[i].count.customers
        for i in range(<size_t>self._index.count):
            changes[kept] = changes[i]
            kept += changes[i].count.customers != 0
        return kept

    cdef int _add_reports(self, int sender, const Report* reports, size_t count) except -1 nogil:
        cdef Settled* settled
        cdef size_t i, number
        self.handled += count
        for i in range(count):
            prefetch_key(self._index, index_key(reports[min(i + AHEAD, count - 1)].count))
            number = self._index.number(index_key(reports[i].count))
            if number == self._settled.size():
                self._settled.push_back(Settled(reports[i], 1ULL << sender % GROUPS, sender))
            else:
                settled = &self._settled[number]
                settled.total.count.customers += reports[i].count.customers
                settled.reporters |= 1ULL << sender % GROUPS
                if settled.sole_reporter != sender:
                    settled.sole_reporter = -1
        return 0

    cdef int64_t _entered(self, const Report* total) noexcept nogil:
        """The count that the ledger has."""
        if total.count.high:
            return customers_of(self.ledger, key_of(total.count))
        return self._totals[total.label]

    cdef int _enter(self, const Report* total) except -1 nogil:
        cdef Count count = total.count
        if count.high:
            return self.ledger.add(total.label, key_of(count), total.log_base, count.customers)
        self._totals[total.label] += count.customers
        return 0


cdef inline Key key_of(Count count) noexcept nogil:
    return <Key>count.high << 64 | <Key>count.low << 32


cdef inline Key index_key(Count count) noexcept nogil:
    """Labels too need top bits that look random."""
    return key_of(count) ^ <Key>(count.low * 0x9E3779B97F4A7C15ULL) << 64


cdef inline int post(vector[string]& mail, Report report) except -1 nogil:
    """To the owner, which the key chooses evenly from the audience."""
    cdef int[GROUPS] members
    cdef Audience rest = report.audience
    cdef uint64_t count = 0
    while rest:
        members[count] = lowest_bit(rest)
        rest &= rest - 1
        count += 1
    cdef int owner = members[(scramble(report.count.low) >> 32) * count >> 32]
    mail[owner].append(<const char*>&report, sizeof(Report))
    return 0
