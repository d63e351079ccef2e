from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..runtime.arena cimport Memory
from ..runtime.arithmetic cimport hash64, unit_interval


# The first entries of a model's `_gauges` array. `Gauges` in ckmeans/_streams/state.py has their meanings.
cdef struct Gauges:
    double seen, salt
    double inertia, surplus, level, alarm, budget, peak
    double rate, room, earliest, latest


# A row that has been sampled.
cdef struct Pick:
    int64_t row
    double weight
    double chance
    double stamp  # the rows seen, itself included
    double owner  # the center that has absorbed it


cdef struct Watch:
    Gauges* gauges
    double decay
    int k
    Memory memory  # for the picks, which outlast the scope of a call into the core
    Pick* picks
    int64_t n_picks, capacity


cdef int make_room(Watch* watch) except -1 nogil
cdef tuple export_picks(const Watch* watch)


cdef inline int observe(Watch* watch, int64_t row, int32_t center, double raw, double weight, double count) except -1 nogil:
    """Notes a row of positive weight that is about to join a center of running weight `count`, at this raw distance."""
    cdef Gauges* gauges = watch.gauges
    cdef double share = weight / (count + weight), added = count * share * raw if count > 0 else 0
    cdef double surplus = gauges.surplus * watch.decay + (added - weight * gauges.level)
    gauges.seen += 1
    gauges.inertia = gauges.inertia * watch.decay + added
    gauges.surplus = surplus / 2 + fabs(surplus) / 2  # the larger of it and 0, without a branch that would be mispredicted
    gauges.budget -= added
    if surplus > gauges.alarm:  # the rest of the batch must not take the alarm back
        gauges.alarm = -1
    cdef double chance = gauges.rate * (share + (added / gauges.inertia * watch.k if added > 0 else 0))
    if gauges.seen <= gauges.earliest or not chance < 1:
        chance = 1
    elif unit_interval(hash64(<uint64_t><int64_t>(gauges.salt + gauges.seen))) >= chance:
        return 0
    if watch.n_picks == watch.capacity:
        make_room(watch)
    watch.picks[watch.n_picks] = Pick(row, weight, chance, gauges.seen, center)
    watch.n_picks += 1
    gauges.room -= 1
    gauges.peak = max(gauges.peak, added)
    return 0


cdef inline bint is_review_due(const Watch* watch) noexcept nogil:
    if watch == NULL or watch.gauges.seen < watch.gauges.earliest:
        return False
    cdef const Gauges* gauges = watch.gauges
    return gauges.surplus > gauges.alarm or gauges.budget < 0 or gauges.room <= 0 or gauges.seen >= gauges.latest
