"""The search's method for all other shapes: start by splitting, and improve by swaps, on a sample if the rows are many.

A uniform sample cannot represent outliers. If the costs of all rows show any, the search goes on with a second sample,
drawn by cost.
"""

from libc.stdint cimport int64_t

from ..data.cost_sampling cimport draw_by_cost
from ..data.metric cimport Metric, cost_of, normalizes, raw_of
from ..data.sample cimport copy_into_sample, draw_by_weight
from ..exact1d.dynamic_program cimport place_optimum
from ..lloyd.lloyd cimport CANCELLED, UNFINISHED, Schedule
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport TINY
from .local_search cimport LocalSearch, has_heavy_tail
from .search cimport converge, count_rounds, explore, improve, search_all_rows, start_sweeps
from .search_tuning cimport LONE_ROW_SHARE, MERGER_RELIEF, TINY_INPUT_ROWS
from .separation cimport separate_groups


cdef int search_locally(Search search, int32_t* labels, Costs* costs) except -1 nogil:
    """Searches, and returns the Ending. Lloyd's algorithm keeps its memory and its labels until the caller's scope ends.

    The iterations over all rows give their memory back before a sample takes any, so the two never add up.
    """
    search_sample(search)
    cdef Scope scope = open_scope(&search.context.arena)
    cdef int ending = leave_sample(search, labels, costs)
    cdef bint misled = ending != CANCELLED and was_misled(search, costs[0])
    if misled or search.suspect:
        close_scope(&scope)
        if misled:
            search_sample_by_cost(search, labels)
        search.suspect = False
        ending = leave_sample(search, labels, costs)
    if ending != CANCELLED and checks_groups(search) and separate_groups(search.whole, search.doubled, costs[0]):
        ending = converge(search, costs)
    if ending != CANCELLED and checks_far_rows(search) and search.whole.rescue(costs[0], costs.excess > search.spare):
        ending = converge(search, costs) if search.converges else ending
    return ending


cdef inline bint checks_far_rows(Search search) noexcept nogil:
    return search.serves_far_rows and not (search.solved or search.is_cancelled())


cdef inline bint checks_groups(Search search) noexcept nogil:
    """A tiny input has had restarts and many rounds instead."""
    return search.converges and checks_far_rows(search) and search.centers.k > 2 and search.rows.n > TINY_INPUT_ROWS


cdef int search_sample(Search search) except -1 nogil:
    """Solves one column exactly, or else searches a uniform sample if there is one."""
    if search.rows.d == 1 and not normalizes(search.rows.metric):
        search.solved = place_optimum(search.context, search.centers, search.effort.rough_column)
    if search.solved or search.sampled is None:
        return 0
    cdef Scope scope = open_scope(&search.context.arena)
    cdef int64_t size = search.sampled.rows.n
    cdef int64_t* drawn = <int64_t*>alloc(scope.memory, size, sizeof(int64_t))
    search.sampled.share = draw_by_weight(search.context, search.rows, size, drawn)
    copy_into_sample(search.context, search.rows, drawn, size, NULL, search.sampled.sample, scope.memory)
    explore(search, search.sampled, search.sampled.allocate(scope.memory))
    adopt(search, search.sampled)
    search.suspect = search.serves_far_rows and looks_unreliable(search, search.sampled)
    close_scope(&scope)
    return 0


cdef int search_sample_by_cost(Search search, const int32_t* labels) except -1 nogil:
    """Goes on from the present centers and their labels, on a sample that is drawn by cost."""
    cdef Scope scope = open_scope(&search.context.arena)
    cdef int64_t size = search.resampled.rows.n
    cdef int64_t* drawn = <int64_t*>alloc(scope.memory, size, sizeof(int64_t))
    cdef double* weights = <double*>alloc(scope.memory, size, sizeof(double))
    size = draw_by_cost(search.context, search.rows, search.centers, labels, size, drawn, weights)
    copy_into_sample(search.context, search.rows, drawn, size, weights, search.resampled.sample, scope.memory)
    cdef int32_t* own_labels = search.resampled.allocate(scope.memory)
    search.resampled.centers.copy_from(search.centers)
    search.resampled.begin(own_labels)
    cdef bint cut_short = has_heavy_tail(search.sampled.best, 1, search.effort)  # then this sample gets those rounds too
    improve(search, search.resampled, (1 + cut_short) * count_rounds(search, search.resampled))
    adopt(search, search.resampled)
    close_scope(&scope)
    return 0


cdef int leave_sample(Search search, int32_t* labels, Costs* costs) except -1 nogil:
    """Goes on with all rows, and returns the Ending.

    If the sample is suspect, or size limits are still to come, it goes only as far as is needed to show any far rows.
    """
    start_sweeps(search, labels, True)
    search.centers.stop_rounding()
    if not (search.solved or search.suspect or search.is_cancelled()):
        search_all_rows(search, labels)
    if search.converges and not search.suspect:
        return converge(search, costs)
    if search.is_cancelled():
        return CANCELLED
    if search.serves_far_rows:
        search.lloyd.descend(Schedule(momentum=0, iterations=1, min_gain=0))
        search.lloyd.sweep.sum_costs(search.threshold, costs)
    return UNFINISHED


cdef int was_misled(Search search, Costs costs) except -1 nogil:
    """Whether the costs of all rows show that the uniform sample did not represent them."""
    cdef double material = search.effort.free_gain * costs.inertia
    if search.sampled is None or not checks_far_rows(search) or search.centers.k == 1 or costs.inertia == 0:
        return False
    if costs.excess > search.spare:  # it missed a far group
        return True
    if has_heavy_tail(costs, search.sampled.share, search.effort) or has_heavy_tail(search.sampled.best, 1, search.effort):
        return True
    cdef Scope scope = open_scope(&search.context.arena)
    search.whole.swapper.mergers.allocate()
    cdef double cheapest = search.whole.swapper.mergers.price()
    search.whole.cheapest = cheapest
    close_scope(&scope)
    # Or a row may deserve a center, or a row has one only because it stood for many in the sample.
    return costs.worst > max(cheapest / MERGER_RELIEF, material) or search.spare - cheapest > max(cheapest, material)


cdef int adopt(Search search, LocalSearch local) except -1 nogil:
    """Takes the centers that were found on a sample, and notes what the costs of all rows will be held against."""
    local.price_mergers()
    search.spare, search.threshold = local.cheapest * local.share, max(2 * local.best.farthest, TINY)
    search.centers.copy_from(local.centers)
    return 0


cdef bint looks_unreliable(Search search, LocalSearch sampled) noexcept nogil:
    """Whether there are signs of outliers that need no pass over all rows."""
    cdef Metric metric = search.rows.metric
    cdef double unseen = search.rows.ranges.values.largest - sampled.rows.ranges.values.largest
    cdef int c
    if has_heavy_tail(sampled.best, 1, search.effort):
        return True
    if search.rows.scale == NULL and raw_of(metric, unseen) * MERGER_RELIEF > search.spare:
        return True  # some row is at least `unseen` from every center
    for c in range(search.centers.k):
        if sampled.sweep.stats.counts[c].members == 1:
            if cost_of(metric, sampled.swapper.mergers.costs[c]) > LONE_ROW_SHARE * sampled.best.inertia:
                return True
    return False
