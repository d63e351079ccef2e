"""Letting the costliest rows compete for centers.

Each in turn leaves its cluster if that saves more than it costs to join another cluster, or to free a center for it by
the cheapest merger. Centers and weights follow every move, so each one lowers the inertia. That way one pass can merge the
bulk of the rows into a single cluster, and give all other centers to outliers; swaps would take a round for each.
"""

from libc.math cimport INFINITY, isfinite
from libc.string cimport memcpy

from .arena cimport Scope, close_scope, open_scope, take, zeros
from .centers cimport center_at, normalize
from .distance cimport between, measure_labelled
from .mergers cimport ward
from .metric cimport Metric, cost_of
from .ordering cimport Entry, pop, push
from .rows cimport unit_weight, weight_of
from .run cimport heed
from .tuning cimport FAR_ROWS_PER_CENTER


cdef struct Contest:
    int32_t* heir  # the center that now stands for each cluster of the labels
    char* stale  # a cluster's partner has changed since their merger was priced
    bint joining  # as `move_far_rows` says
    double* point  # the row whose turn it is
    double* blend  # two points


cdef int move_far_rows(Mergers mergers, const int32_t* labels, double least_cost, bint joining) except -1 nogil:
    """For the rows that cost more than `least_cost`. Returns how many moved.

    Without `joining`, a row that cannot pay for a center of its own does not look for another cluster either.
    The mergers have been priced, and need pricing again if any row has moved. Only the centers change, not the labels.
    """
    cdef Scope scope = open_scope(&mergers.centers.rows.run.arena)
    cdef int64_t k = mergers.centers.k, stride = mergers.centers.points.stride, i
    cdef int64_t room = min(FAR_ROWS_PER_CENTER * (k + 8), mergers.centers.rows.n)
    cdef int64_t* listed = <int64_t*>take(scope.memory, room, sizeof(int64_t))
    cdef int64_t count = list_costliest(mergers, labels, least_cost, room, listed)
    cdef Contest contest
    cdef int moved = 0
    contest.joining = joining
    contest.heir = <int32_t*>take(scope.memory, k, sizeof(int32_t))
    contest.stale = <char*>zeros(scope.memory, k, 1)
    contest.point = <double*>take(scope.memory, 3 * stride, sizeof(double))
    contest.blend = contest.point + stride
    for i in range(k):
        contest.heir[i] = i
    for i in range(count):
        moved += move_row(mergers, mergers.centers.rows, &contest, listed[i], contest.heir[labels[listed[i]]])
        mergers.centers.rows.run.check()
    close_scope(&scope)
    return moved


cdef int64_t list_costliest(Mergers mergers, const int32_t* labels, double least_cost, int64_t room,
                            int64_t* listed) except -1 nogil:
    """Lists up to `room` rows, the costliest first, and counts them."""
    cdef Scope scope = open_scope(&mergers.centers.rows.run.arena)
    cdef int64_t n = mergers.centers.rows.n, count = 0, row
    cdef double* raw = <double*>take(scope.memory, n, sizeof(double))
    cdef Entry* heap = <Entry*>take(scope.memory, room, sizeof(Entry))
    cdef int64_t* held = <int64_t*>take(scope.memory, room, sizeof(int64_t))  # the row of each entry's index
    cdef Metric metric = mergers.centers.rows.metric
    cdef double floor = least_cost, cost
    cdef Entry entry
    measure_labelled(mergers.centers.rows, &mergers.centers.points, labels, raw)
    for row in range(n):
        cost = weight_of(mergers.centers.rows, row) * cost_of(metric, raw[row])
        if cost > floor:
            if count == room:
                entry, count = Entry(cost, pop(heap, count).index), count - 1
            else:
                entry = Entry(cost, count)
            push(heap, count, entry)
            held[entry.index], count = row, count + 1
            floor = heap[0].key if count == room else floor
        heed(mergers.centers.rows.run, row)
    for row in range(count, 0, -1):
        listed[row - 1] = held[pop(heap, row).index]
    close_scope(&scope)
    return count


cdef bint move_row(Mergers mergers, Rows rows, Contest* contest, int64_t row, int own) noexcept nogil:
    cdef double weight = weight_of(rows, row) * unit_weight(rows), joining
    cdef int target = own, freed, c
    if not mergers.weights[own] > weight * (1 + 1e-9):  # it is all of its cluster
        return False
    rows.read(0, row, contest.point)
    cdef double rest = blend(rows, center_at(mergers.centers, own), mergers.weights[own], contest.point, -weight,
                             contest.blend)
    cdef double saving = merger_cost(rows.metric, weight, rest, between(rows, contest.point, contest.blend))
    freed = cheapest_merger(mergers, contest)
    if not (contest.joining or mergers.costs[freed] < saving):
        return False
    joining = cheapest_partner(mergers, contest.point, weight, own, &target)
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


cdef inline double merger_cost(Metric metric, double first, double second, double raw) noexcept nogil:
    """Under Manhattan a bound, so that a move is sure to pay: the lighter side goes to the heavier one's center."""
    return min(first, second) * raw if metric.manhattan else ward(metric, first, second, raw)


cdef double blend(Rows rows, const double* center, double held, const double* point, double weight,
                  double* out) noexcept nogil:
    """Writes where a center that holds some weight goes if it gains more at a point, or loses it. Returns its new weight."""
    cdef double total = held + weight, share = weight / total if total > 0 else 0
    cdef int64_t j
    if rows.metric.median:
        share = share > 0.5
    for j in range(rows.stride):
        out[j] = center[j] + share * (point[j] - center[j])
    return total * normalize(rows, out, out) if rows.metric.unit else total


cdef void add_to_cluster(Mergers mergers, Contest* contest, int cluster, const double* point, double weight) noexcept nogil:
    replace_cluster(mergers, contest, cluster, blend(mergers.centers.rows, center_at(mergers.centers, cluster),
                                                     mergers.weights[cluster], point, weight, contest.blend))


cdef void replace_cluster(Mergers mergers, Contest* contest, int cluster, double weight) noexcept nogil:
    """Moves a center to `contest.blend`, with a new weight."""
    cdef int c
    if mergers.centers.move(cluster, contest.blend) >= 0:
        mergers.tally.counts[cluster].changed = True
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
    """The least cost of merging some weight at a point into a cluster other than `besides`. `partner` gets that cluster."""
    cdef double least = INFINITY, cost
    cdef int c
    for c in range(mergers.centers.k):
        if c != besides:
            cost = merger_cost(mergers.centers.rows.metric, weight, mergers.weights[c],
                               between(mergers.centers.rows, point, center_at(mergers.centers, c)))
            if cost < least:
                least, partner[0] = cost, c
    return least
