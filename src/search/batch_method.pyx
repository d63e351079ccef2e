"""The search's method for wide rows and many centers: mini-batches, and then as few exact sweeps as will do."""

from ..lloyd.lloyd cimport CANCELLED, UNFINISHED
from ..minibatch.minibatch cimport search_by_batches
from ..runtime.arena cimport Scope, close_scope, open_scope
from ..runtime.arithmetic cimport TINY
from .search cimport converge, search_all_rows, start_sweeps
from .search_tuning cimport APART_SHARE, OUTLYING_COST
from .separation cimport separate_groups


cdef int place_by_batches(Search search, int32_t* labels, double* prices) except -1 nogil:
    """Tries the mini-batch search if it suits the shape. Returns whether it has placed the centers.

    `prices` has room for one for each center if the search `learns_prices`, and is otherwise NULL.
    """
    if search.uses_batches:
        search_by_batches(search.lloyd.sweep, search.effort.batches, search.whole.listener, labels, search.band, prices,
                          &search.batched)
    return search.batched.placed


cdef int64_t exact_iterations(Search search) noexcept nogil:
    """How many iterations at most should follow the mini-batches, or -1 if the usual stopping rules should decide."""
    if (search.batched.apart > APART_SHARE or search.batched.thin or search.batched.sampled
            or search.lloyd.settings.schedule.min_gain == 0):
        return -1
    return affordable_iterations(search)


cdef inline int64_t affordable_iterations(Search search) noexcept nogil:
    return <int64_t>(search.effort.batches.exact_products / search.centers.k / search.rows.d)


cdef int leave_batches(Search search, int32_t* labels, Costs* costs) except -1 nogil:
    """Goes on from the mini-batch search with exact sweeps, and returns the Ending."""
    cdef int64_t iterations = affordable_iterations(search)
    cdef bint separate = search.batched.apart > APART_SHARE  # then iterations are cheap, and each row counts
    cdef bint to_the_end = exact_iterations(search) < 0
    cdef bint once = search.converges and not (iterations or to_the_end)
    cdef Scope scope = open_scope(&search.context.arena)
    cdef int ending = UNFINISHED
    search.threshold, search.spare = max(2 * search.batched.farthest, TINY), search.batched.cheapest
    start_sweeps(search, labels, not once)
    if search.effort.final_rounds and iterations >= search.effort.descent.iterations and not search.is_cancelled():
        search_all_rows(search, labels)
    if not search.converges:
        return CANCELLED if search.is_cancelled() else UNFINISHED
    if to_the_end or search.is_cancelled():
        ending = converge(search, costs)
    else:
        ending = search.lloyd.run_from_means(iterations)
        search.lloyd.sweep.sum_costs(search.threshold, costs)
    if ending != CANCELLED and separate and separate_groups(search.whole, search.doubled, costs[0]):
        ending = converge(search, costs)
    cdef bint missed = costs.excess > search.spare
    if ending == CANCELLED or not (missed or costs.worst * search.rows.n > OUTLYING_COST * costs.inertia):
        return ending
    if once:
        if not (missed or search.whole.has_far_rows(costs[0])):
            return ending
        close_scope(&scope)
        start_sweeps(search, labels, True)
        search.lloyd.sweep.assign()
        search.lloyd.n_iter = 1
    return converge(search, costs) if search.whole.rescue(costs[0], missed) else ending
