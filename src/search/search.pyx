"""The state of the search behind init="auto", and the steps that its two methods share.

batch_method.pyx goes by mini-batches, and local_method.pyx by rounds of swaps. The shape and the effort set the number of
rounds. The clock has no say.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

from ..data.dataset cimport borrow_centers
from ..data.reader cimport read_row
from ..minibatch.minibatch cimport suits_batches
from ..runtime.arena cimport Scope, close_scope, open_scope
from ..runtime.tuning cimport SMALL_INPUT_ROWS
from ..seeding.bisect cimport bisect
from ..seeding.two_means cimport Splitter
from .breathing cimport new_doubled_lloyd
from .local_search cimport TRUE_WEIGHTS, UNIFORM_SAMPLE, is_lumpy, new_local_search, new_sample_search
from .search_tuning cimport (FIRST_SWAPS, MAX_SHRINKAGE, MIN_SHRINKAGE, SMALL_ROUNDS, SMALL_ROUND_WORK, TINY_INPUT_ROWS,
                             UNSAMPLED_ITERATIONS)
from .summary cimport new_summary_search, search_summary


cdef Search new_search(Lloyd lloyd, Effort effort, object known, object limits):
    cdef Search search = Search.__new__(Search)
    cdef const Rows* rows = lloyd.sweep.rows
    cdef int64_t n = rows.n, k = lloyd.sweep.centers.k
    cdef int64_t size = min(max(effort.max_per_center * k, effort.max_rows, n // MAX_SHRINKAGE), n // MIN_SHRINKAGE)
    listener = lloyd.listener if n > SMALL_INPUT_ROWS else None
    search.converges = limits is None
    search.serves_far_rows = limits is None or ((limits[0] <= 1) & (limits[1].sum() - limits[1] >= rows.n - 1)).any()
    if not search.serves_far_rows:
        effort.sampling_error, effort.summary_rounds = INFINITY, 0
    search.context, search.lloyd, search.rows, search.centers = lloyd.sweep.context, lloyd, rows, lloyd.sweep.centers
    search.effort, search.threshold = effort, INFINITY
    search.whole = new_local_search(lloyd, effort, TRUE_WEIGHTS, listener)
    search.doubled = new_doubled_lloyd(lloyd.sweep, effort)
    search.summary = new_summary_search(lloyd.sweep, effort)
    # With sparse rows, much of an iteration's time goes to the centers, which a sample does not shrink.
    if size >= max(effort.min_per_center * k, 2 * TINY_INPUT_ROWS) and not rows.sparse:
        search.sampled = new_sample_search(lloyd.sweep, size, effort, UNIFORM_SAMPLE, listener)
        search.resampled = new_sample_search(lloyd.sweep, size, effort, TRUE_WEIGHTS, listener)
    if known is not None:
        search.known = borrow_centers(known, rows)
    search.uses_batches = known is None and suits_batches(rows, k)
    if search.sampled is None and not (search.uses_batches or rows.sparse) and lloyd.settings.schedule.iterations:
        lloyd.settings.schedule.iterations += UNSAMPLED_ITERATIONS
    if search.uses_batches and not search.serves_far_rows and rows.weight == NULL and (limits == limits[:, :1]).all():
        search.learns_prices = True
        search.band.least, search.band.most = limits[:, 0] / (<double>n / k)
    return search


@cython.no_gc
cdef class Search:
    cdef bint is_cancelled(self) noexcept nogil:
        return (self.batched.cancelled or self.whole.cancelled
                or (self.sampled is not None and (self.sampled.cancelled or self.resampled.cancelled)))


cdef int start_sweeps(Search search, int32_t* labels, bint keeps_bounds) except -1 nogil:
    search.lloyd.sweep.keep_bounds(keeps_bounds)
    search.lloyd.allocate()
    return search.whole.begin(labels)


cdef int search_all_rows(Search search, int32_t* labels) except -1 nogil:
    cdef bint small = search.rows.n <= SMALL_INPUT_ROWS
    if not (search.sampled is None or small or search.effort.final_rounds):
        return 0
    cdef Scope scope = open_scope(&search.context.arena)
    search.whole.swapper.allocate()
    if search.sampled is None and not search.batched.placed:
        explore(search, search.whole, labels)
    else:
        search.whole.improve(search.effort.final_rounds, 1 + search.centers.k // (2 * FIRST_SWAPS))
        if search.effort.final_rounds:
            group_outliers(search, search.whole)
    if not search.is_cancelled():
        search.whole.polish(small and search.effort.settles)
    close_scope(&scope)
    return 0


cdef int converge(Search search, Costs* costs) except -1 nogil:
    cdef int ending = search.lloyd.run(search.is_cancelled())
    search.lloyd.sweep.sum_costs(search.threshold, costs)
    return ending


cdef double count_rounds(Search search, LocalSearch local) noexcept nogil:
    cdef double n = local.rows.n, k = local.centers.k, work = n * k * (local.rows.longest + 4)
    cdef double affordable = SMALL_ROUNDS * SMALL_ROUND_WORK / work * min(sqrt(SMALL_ROUND_WORK / work), 1)
    return search.effort.rounds * search.rows.n / n + search.effort.small_rounds * min(k * k, affordable)


cdef int explore(Search search, LocalSearch local, int32_t* labels) except -1 nogil:
    cdef double count = count_rounds(search, local)
    if search.known is None:
        local.seed(labels)
    else:
        extend(search.known, local, local.swapper.splitter, labels)
        count /= 2  # the earlier fit has done the rest
    if count < 1 and local is search.whole and local.rows.n > SMALL_INPUT_ROWS:
        return 0
    return improve(search, local, count)


cdef int improve(Search search, LocalSearch local, double count) except -1 nogil:
    local.improve(max(<int64_t>count, 1), 1 + local.centers.k // FIRST_SWAPS)
    return group_outliers(search, local)


cdef int group_outliers(Search search, LocalSearch local) except -1 nogil:
    if search.summary is None or local.cancelled:
        return 0
    if local is search.resampled or (local is search.whole and is_lumpy(local.best, local.centers.k)):
        search_summary(local, search.summary, search.rows.n)
    return 0


cdef int extend(Dataset known, LocalSearch local, Splitter splitter, int32_t* labels) except -1 nogil:
    """Starts from fewer centers, and splits their clusters."""
    cdef int c
    known.open(local.context)
    for c in range(local.centers.k):  # the later copies lose every tie, and stay empty
        read_row(local.context, &known.rows, 0, min(c, known.rows.n - 1), splitter.scratch[0])
        local.centers.place(c, splitter.scratch[0])
    local.begin(labels)
    local.sweep.assign()
    splitter.set_members(local.sweep.stats, labels)
    bisect(splitter, known.rows.n)
    return local.begin(labels)
