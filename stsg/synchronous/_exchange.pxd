# How one shard's counts are kept in step with the others'. An object serves one thread.
#
# A shard keeps the counts only of the rules whose audience it is in. One of that audience also
# *owns* the rule, and has it in its ledger. After each batch of moves:
#
#   1. `report`: each shard tells each rule's owner by how much it has changed the count in all.
#   2. `settle`: the owner adds that up, and tells the new count to those who now have it wrong.
#      Until the sweep's last batch, it holds a sum back while that is small beside the count.
#   3. `correct`: they set it.
#
# So nothing is sent for a rule that only one shard can want, and a common rule costs a shard at
# most one record each way, however many shards change it and however often. A label's total of
# rules goes the same way, with everyone for its audience.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from stsg._key_index cimport KeyIndex
from stsg.pitman_yor._restaurants cimport Restaurants
from stsg.synchronous._audiences cimport Audience, Audiences
from stsg.synchronous._scorer cimport Scorer
from stsg.synchronous._weights cimport Weight

cdef struct Count:
    uint64_t high  # the top 96 bits of a rule's key; or 0, and a label
    uint32_t low
    int32_t customers  # in a change or a report, the difference

cdef struct Change:
    Count count
    Weight base
    size_t first_feature
    int32_t features
    int32_t label

cdef packed struct Report:
    Count count
    double log_base
    Audience audience
    int32_t label

cdef struct Settled:
    Report total
    Audience reporters
    int32_t sole_reporter  # or -1


cdef class Exchange:
    cdef readonly Restaurants ledger
    cdef readonly int64_t handled  # changes, reports and counts, so far
    cdef Restaurants counts
    cdef Audiences audiences

    cdef vector[Change] _changes
    cdef vector[uint32_t] _features
    cdef vector[Settled] _settled  # between batches, those held back, which the ledger lacks
    cdef vector[int64_t] _totals  # by label, for those that it owns
    cdef KeyIndex _index
    cdef vector[string] _mail  # kept, since new memory is slow to fill

    # The shard has changed the count of the rule at `root` by so much.
    cdef int note(self, Scorer scorer, int root, int customers) except -1 nogil

    cdef list _take_mail(self)
    cdef size_t _net_changes(self) except? 0 nogil
    cdef int _add_reports(self, int sender, const Report* reports, size_t count) except -1 nogil
    cdef int64_t _entered(self, const Report* total) noexcept nogil
    cdef int _enter(self, const Report* total) except -1 nogil
