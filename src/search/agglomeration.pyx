"""Ward's method on a sweep's clusters: merging the cheapest pair again and again.

Ward's cost supposes that all rows of both clusters go to the merged one. It overrates a cluster with many rows that a third
center would serve as well. So where the contest is close, the rows are asked what the loss of their center would cost.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport center_at
from ..data.metric cimport cost_of, merger_cost
from ..data.referee cimport measure, points_from, raw_between
from ..data.rows cimport weight_factor, weight_of
from ..runtime.arena cimport alloc
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_BATCH, km_batch, km_points
from ..update.members cimport fetch_members, list_members
from .far_rows cimport blend
from .mergers cimport merger_weight

cdef enum:
    CLOSE = 2  # the contest is close for a merger that costs between 1 / CLOSE and CLOSE times what is usual


cdef struct Merging:
    void* sweep
    int left  # the number of clusters
    double* weights  # negative for a cluster that has been merged into another
    int32_t* heir  # the cluster that now has each one's rows
    int32_t* partner  # in each cluster's cheapest merger
    double* costs  # of that merger
    double* point  # scratch
    double limit  # the rows are asked if their cluster's merger costs less than this
    int64_t* starts  # of each cluster of the labels, among `members`
    int64_t* members
    double* regrets  # how much more the rows of each such cluster would cost without their heir


cdef const double* merge_down(Sweep sweep, int wanted, double usual, Memory* memory) except NULL nogil:
    """Leaves `wanted` clusters, and returns all weights, of which those of the others are negative.

    `usual` is about what the last merger is expected to add to the inertia.
    """
    cdef int k = sweep.centers.k, c
    cdef double* numbers = <double*>alloc(memory, 3 * k + sweep.rows.stride, sizeof(double))
    cdef int32_t* indices = <int32_t*>alloc(memory, 2 * k, sizeof(int32_t))
    cdef int64_t* lists = <int64_t*>alloc(memory, k + 1 + sweep.rows.n, sizeof(int64_t))
    usual *= weight_factor(sweep.rows) / cost_of(sweep.rows.metric, 1)
    cdef Merging state = Merging(<void*>sweep, k, numbers, indices, indices + k, numbers + k, numbers + 3 * k, CLOSE * usual,
                                 lists, lists + k + 1, numbers + 2 * k)
    for c in range(k):
        state.weights[c], state.heir[c] = merger_weight(sweep, c, state.point), c
    for c in range(k):
        find_partner(sweep, &state, c)
    merge_cheapest(sweep, &state, wanted, usual / CLOSE)
    if state.left > wanted:
        ask_rows(sweep, &state)
    merge_cheapest(sweep, &state, wanted, INFINITY)
    return state.weights


cdef int merge_cheapest(Sweep sweep, Merging* state, int wanted, double max_cost) except -1 nogil:
    cdef int k = sweep.centers.k, first, second, c
    while state.left > wanted:
        first = -1
        for c in range(k):
            if state.weights[c] >= 0 and (first < 0 or state.costs[c] < state.costs[first]):
                first = c
        if state.costs[first] > max_cost:
            break
        first, second = min(first, state.partner[first]), max(first, state.partner[first])
        state.weights[first] = blend(sweep.context, sweep.rows, center_at(sweep.centers, first), state.weights[first],
                                     center_at(sweep.centers, second), state.weights[second], state.point)
        state.weights[second], state.left = -1, state.left - 1
        sweep.centers.place(first, state.point)
        for c in range(k):
            if state.heir[c] == second:
                state.heir[c] = first
        # A merged cluster is seldom a cheaper partner than both of its parts were, and one that has absorbed a far lighter
        # one has hardly changed. So most costs still hold, and with them what the rows have said.
        for c in range(k):
            if state.weights[c] >= 0 and (c == first or state.partner[c] == first or state.partner[c] == second):
                if c != first and state.weights[c] * CLOSE * CLOSE < state.weights[first] and max_cost == INFINITY:
                    state.partner[c] = first
                else:
                    find_partner(sweep, state, c)
        sweep.context.check_interrupt()
    return 0


cdef void find_partner(Sweep sweep, Merging* state, int c) noexcept nogil:
    cdef double cost
    cdef int other
    state.costs[c], state.partner[c] = INFINITY, -1
    for other in range(sweep.centers.k):
        if other != c and state.weights[other] >= 0:
            cost = merger_cost(sweep.rows.metric, state.weights[c], state.weights[other], gap(sweep, c, other))
            if cost < state.costs[c] or state.partner[c] < 0:
                state.costs[c], state.partner[c] = cost, other


cdef inline double gap(Sweep sweep, int first, int second) noexcept nogil:
    return raw_between(sweep.context, sweep.rows, center_at(sweep.centers, first), center_at(sweep.centers, second))


cdef int ask_rows(Sweep sweep, Merging* state) except -1 nogil:
    """If it costs less to leave a cluster's rows to the other centers, lets it merge with the nearest at that cost."""
    cdef int k = sweep.centers.k, c, other
    list_members(sweep.stats, sweep.labels, False, state.starts, state.members)
    sweep.context.parallel_for(regret_task, state, k, 1, sweep.rows.n * state.left * (10.0 + sweep.rows.d) / 4)
    for c in range(k):
        if state.heir[c] != c:
            state.regrets[state.heir[c]] += state.regrets[c]
    for c in range(k):
        if state.weights[c] >= 0 and state.regrets[c] < state.costs[c]:
            state.costs[c] = state.regrets[c]
            for other in range(k):
                if other != c and state.weights[other] >= 0 and gap(sweep, c, other) < gap(sweep, c, state.partner[c]):
                    state.partner[c] = other
    return 0


cdef void regret_task(Context context, void* data, int64_t c, int64_t end, int thread) noexcept nogil:
    cdef Merging* state = <Merging*>data
    cdef int heir = state.heir[c]
    # The heavier side of a lopsided merger has its low cost only because the other side would move.
    cdef bint asked = state.costs[heir] < state.limit and state.weights[heir] < CLOSE * state.weights[state.partner[heir]]
    state.regrets[c] = regret_of(<Sweep>state.sweep, state, c, thread) if asked else INFINITY


cdef double regret_of(Sweep sweep, const Merging* state, int c, int thread) noexcept nogil:
    cdef double own[KM_BATCH]
    cdef double raw[KM_BATCH]
    cdef double second[KM_BATCH]
    cdef double total = 0
    cdef int64_t at = state.starts[c]
    cdef km_batch* batch
    cdef km_points center
    cdef int other, i
    while at < state.starts[c + 1] and not sweep.context.is_interrupted(thread):
        batch = fetch_members(sweep.context, sweep.rows, thread, state.members + at, state.starts[c + 1] - at, 1)
        for i in range(batch.count):
            second[i] = INFINITY
        for other in range(sweep.centers.k):
            center = points_from(&sweep.centers.points, other)
            if other == state.heir[c]:
                measure(sweep.context, batch, &center, NULL, NULL, batch.count, own)
            elif state.weights[other] >= 0:
                measure(sweep.context, batch, &center, NULL, NULL, batch.count, raw)
                for i in range(batch.count):
                    second[i] = min(second[i], raw[i])
        for i in range(batch.count):
            total += weight_of(sweep.rows, state.members[at + i]) * weight_factor(sweep.rows) * (second[i] - own[i])
        at += batch.count
    return total
