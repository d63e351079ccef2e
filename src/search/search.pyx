"""The search behind init="auto": start by splitting, then improve by rounds of swaps; on a sample, if the rows are many.

A uniform sample cannot represent outliers. If the costs of all rows show any, the search goes on with a second sample,
drawn by cost. The shape and the effort set the number of rounds. The clock has no say.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

from ..data.cost_sampling cimport draw_by_cost
from ..data.dataset cimport borrow_centers
from ..data.metric cimport Metric, cost_of, normalizes, raw_of
from ..data.reader cimport read_row
from ..data.sample cimport copy_into_sample, draw_by_weight
from ..exact1d.dynamic_program cimport place_optimum
from ..lloyd.lloyd cimport CANCELLED, UNFINISHED, Schedule
from ..minibatch.minibatch cimport search_by_batches, suits_batches
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport TINY
from ..runtime.tuning cimport SMALL_INPUT_ROWS
from ..seeding.bisect cimport bisect
from ..seeding.two_means cimport Splitter
from .breathing cimport new_doubled_lloyd
from .local_search cimport TRUE_WEIGHTS, UNIFORM_SAMPLE, has_heavy_tail, is_lumpy, new_local_search, new_sample_search
from .search_tuning cimport (APART_SHARE, FIRST_SWAPS, LONE_ROW_SHARE, MAX_SHRINKAGE, MERGER_RELIEF, MIN_SHRINKAGE,
                             OUTLYING_COST, SMALL_ROUNDS, SMALL_ROUND_WORK, TINY_INPUT_ROWS)
from .separation cimport separate_groups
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
    return search


@cython.no_gc
cdef class Search:
    cdef int run(self, int32_t* labels, Costs* costs) except -1 nogil:
        """Searches, and returns the Ending. Lloyd's algorithm keeps its memory and its labels until the caller's scope ends.

        The iterations over all rows give their memory back before a sample takes any, so the two never add up.
        """
        costs[0] = Costs(0, 0, 0, 0, 0)
        if self.uses_batches:
            search_by_batches(self.lloyd.sweep, self.effort.batches, self.whole.listener, labels, &self.batched)
            if self.batched.placed:
                return leave_batches(self, labels, costs)
        search_sample(self)
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int ending = leave_sample(self, labels, costs)
        cdef bint misled = ending != CANCELLED and was_misled(self, costs[0])
        if misled or self.suspect:
            close_scope(&scope)
            if misled:
                search_sample_by_cost(self, labels)
            self.suspect = False
            ending = leave_sample(self, labels, costs)
        if ending != CANCELLED and checks_groups(self) and separate_groups(self.whole, self.doubled, costs[0]):
            ending = converge(self, costs)
        if ending != CANCELLED and checks_far_rows(self) and self.whole.rescue(costs[0], costs.excess > self.spare):
            ending = converge(self, costs) if self.converges else ending
        return ending

    cdef bint is_cancelled(self) noexcept nogil:
        return (self.batched.cancelled or self.whole.cancelled
                or (self.sampled is not None and (self.sampled.cancelled or self.resampled.cancelled)))


cdef inline bint checks_far_rows(Search search) noexcept nogil:
    return search.serves_far_rows and not (search.solved or search.is_cancelled())


cdef inline bint checks_groups(Search search) noexcept nogil:
    """A tiny input has had restarts and many rounds instead."""
    return search.converges and checks_far_rows(search) and search.centers.k > 2 and search.rows.n > TINY_INPUT_ROWS


cdef int leave_batches(Search search, int32_t* labels, Costs* costs) except -1 nogil:
    """Goes on from the mini-batch search with exact sweeps, and returns the Ending."""
    cdef int64_t iterations = <int64_t>(search.effort.batches.exact_products / search.centers.k / search.rows.d)
    cdef bint separate = search.batched.apart > APART_SHARE  # then iterations are cheap, and each row counts
    cdef bint to_the_end = (separate or search.batched.thin or search.batched.sampled
                            or search.lloyd.settings.schedule.min_gain == 0)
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


cdef int start_sweeps(Search search, int32_t* labels, bint keeps_bounds) except -1 nogil:
    search.lloyd.sweep.keep_bounds(keeps_bounds)
    search.lloyd.allocate()
    return search.whole.begin(labels)


cdef int search_sample(Search search) except -1 nogil:
    """Solves one column exactly, or else searches a uniform sample if there is one."""
    if search.rows.d == 1 and not normalizes(search.rows.metric):
        search.solved = place_optimum(search.context, search.centers)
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
        search.whole.polish(small)
    close_scope(&scope)
    return 0


cdef int converge(Search search, Costs* costs) except -1 nogil:
    cdef int ending = search.lloyd.run(search.is_cancelled())
    search.lloyd.sweep.sum_costs(search.threshold, costs)
    return ending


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
