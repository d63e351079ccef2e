"""Letting the costliest rows compete for centers.

Each in turn leaves its cluster if that saves more than it costs to join another cluster, or to free a center for it by
the cheapest merger. Centers and weights follow every move, so each one lowers the inertia. That way one pass can merge the
bulk of the rows into a single cluster, and give all other centers to outliers; swaps would take a round for each.
"""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..data.centers cimport center_at
from ..data.costs cimport measure_labelled
from ..data.metric cimport Metric, cost_of, merger_bound, merger_step, project
from ..data.reader cimport read_row
from ..data.referee cimport raw_between
from ..data.rows cimport weight_factor, weight_of
from ..runtime.arena cimport Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.context cimport poll_interrupt
from ..runtime.heap cimport Entry, heap_pop, heap_push
from .search_tuning cimport FAR_ROWS_PER_CENTER


cdef struct Contest:
    int32_t* heir  # the center that now stands for each cluster of the labels
    char* stale  # a cluster's partner has changed since their merger was priced
    double* point  # the row whose turn it is
    double* blend  # two points


cdef int move_far_rows(Mergers mergers, double min_cost, bint may_join) except -1 nogil:
    """For the rows that cost more than `min_cost`. Returns how many moved.

    Without `may_join`, a row that cannot pay for a center of its own does not look for another cluster either.
    The mergers have been priced, and need pricing again if any row has moved. Only the centers change, not the labels.
    """
    mergers.sweep.gather_far_rows(far_rows_wanted(mergers.centers.k, FAR_ROWS_PER_CENTER), True)
    cdef Scope scope = open_scope(&mergers.context.arena)
    cdef int64_t k = mergers.centers.k, stride = mergers.centers.points.stride, i
    cdef int64_t room = min(far_rows_wanted(k, FAR_ROWS_PER_CENTER), mergers.rows.n)
    cdef int64_t* listed = <int64_t*>alloc(scope.memory, room, sizeof(int64_t))
    cdef int64_t count = list_costliest(mergers.sweep, min_cost, room, listed)
    cdef Contest contest
    cdef int moved = 0
    contest.heir = <int32_t*>alloc(scope.memory, k, sizeof(int32_t))
    contest.stale = <char*>alloc_zeroed(scope.memory, k, 1)
    contest.point = <double*>alloc(scope.memory, 3 * stride, sizeof(double))
    contest.blend = contest.point + stride
    for i in range(k):
        contest.heir[i] = i
    for i in range(count):
        moved += move_row(mergers, mergers.rows, &contest, listed[i], may_join)
        mergers.context.check_interrupt()
    close_scope(&scope)
    return moved


cdef int64_t list_costliest(Sweep sweep, double min_cost, int64_t room, int64_t* listed) except -1 nogil:
    """Lists up to `room` rows, the costliest first, and counts them."""
    cdef Scope scope = open_scope(&sweep.context.arena)
    cdef int64_t n = sweep.rows.n, count = 0, row
    cdef double* raw = <double*>alloc(scope.memory, n, sizeof(double))
    cdef Entry* heap = <Entry*>alloc(scope.memory, room, sizeof(Entry))
    cdef Metric metric = sweep.rows.metric
    cdef double floor = min_cost, cost
    measure_labelled(sweep.context, sweep.rows, &sweep.centers.points, sweep.labels, raw)
    for row in range(n):
        cost = weight_of(sweep.rows, row) * cost_of(metric, raw[row])
        if cost > floor:
            if count == room:
                heap_pop(heap, count)
                count -= 1
            heap_push(heap, count, Entry(cost, row))
            count += 1
            floor = heap[0].key if count == room else floor
        poll_interrupt(sweep.context, row)
    for row in range(count, 0, -1):
        listed[row - 1] = heap_pop(heap, row).index
    close_scope(&scope)
    return count


cdef bint move_row(Mergers mergers, const Rows* rows, Contest* contest, int64_t row, bint may_join) noexcept nogil:
    cdef double weight = weight_of(rows, row) * weight_factor(rows), saving, joining
    cdef int own = contest.heir[mergers.sweep.labels[row]], target = own, freed, c
    if not mergers.weights[own] > weight * (1 + 1e-9):  # the row is all of its cluster, but for rounding
        return False
    read_row(mergers.context, rows, 0, row, contest.point)
    cdef double rest = blend(mergers.context, rows, center_at(mergers.centers, own), mergers.weights[own], contest.point,
                             -weight, contest.blend)
    saving = merger_bound(rows.metric, weight, rest, raw_between(mergers.context, rows, contest.point, contest.blend))
    freed = cheapest_merger(mergers, contest)
    if not (may_join or mergers.costs[freed] < saving):
        return False
    joining = cheapest_partner(mergers, contest.point, weight, own, &target)
    # A gain of under a millionth may be only the rounding error of the blended centers.
    if not (isfinite(saving) and min(joining, mergers.costs[freed]) < saving * (1 - 1e-6)):
        return False

    add_to_cluster(mergers, contest, own, contest.point, -weight)
    freed = cheapest_merger(mergers, contest)
    if joining <= mergers.costs[freed]:
        add_to_cluster(mergers, contest, target, contest.point, weight)
        return True
    target = mergers.partner[freed]
    add_to_cluster(mergers, contest, target, center_at(mergers.centers, freed), mergers.weights[freed])
    for c in range(mergers.centers.k):
        if contest.heir[c] == freed:
            contest.heir[c] = target
    memcpy(contest.blend, contest.point, rows.stride * sizeof(double))
    replace_cluster(mergers, contest, freed, weight)
    return True


cdef double blend(Context context, const Rows* rows, const double* center, double held, const double* point, double weight,
                  double* out) noexcept nogil:
    """Writes where a center that holds some weight goes if it gains more at a point, or loses it. Returns its new weight."""
    cdef double total = held + weight, share = merger_step(rows.metric, weight / total if total > 0 else 0)
    cdef int64_t j
    for j in range(rows.stride):
        out[j] = center[j] + share * (point[j] - center[j])
    return total * project(context, rows.metric, rows.d, out, out)


cdef void add_to_cluster(Mergers mergers, Contest* contest, int cluster, const double* point, double weight) noexcept nogil:
    replace_cluster(mergers, contest, cluster, blend(mergers.context, mergers.rows, center_at(mergers.centers, cluster),
                                                     mergers.weights[cluster], point, weight, contest.blend))


cdef void replace_cluster(Mergers mergers, Contest* contest, int cluster, double weight) noexcept nogil:
    """Moves a center to `contest.blend`, with a new weight."""
    cdef int c
    mergers.sweep.stats.move_center(mergers.centers, cluster, contest.blend)
    mergers.weights[cluster] = weight
    for c in range(mergers.centers.k):
        contest.stale[c] |= mergers.partner[c] == cluster
    price_anew(mergers, contest, cluster)


cdef int cheapest_merger(Mergers mergers, Contest* contest) noexcept nogil:
    """The cluster that is cheapest to merge with its partner. Only a price that would win is brought up to date."""
    cdef int cheapest, c
    while True:
        cheapest = 0
        for c in range(1, mergers.centers.k):
            if mergers.costs[c] < mergers.costs[cheapest]:
                cheapest = c
        if not contest.stale[cheapest]:
            return cheapest
        price_anew(mergers, contest, cheapest)


cdef void price_anew(Mergers mergers, Contest* contest, int cluster) noexcept nogil:
    mergers.costs[cluster] = cheapest_partner(mergers, center_at(mergers.centers, cluster), mergers.weights[cluster],
                                              cluster, <int*>&mergers.partner[cluster])
    contest.stale[cluster] = False


cdef double cheapest_partner(Mergers mergers, const double* point, double weight, int besides, int* partner) noexcept nogil:
    """The lowest cost of merging some weight at a point into a cluster other than `besides`. `partner` gets that cluster."""
    cdef double lowest = INFINITY, cost
    cdef int c
    for c in range(mergers.centers.k):
        if c != besides:
            cost = merger_bound(mergers.rows.metric, weight, mergers.weights[c],
                                raw_between(mergers.context, mergers.rows, point, center_at(mergers.centers, c)))
            if cost < lowest:
                lowest, partner[0] = cost, c
    return lowest
