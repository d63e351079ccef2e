"""Trial and error on one set of rows: change the best centers so far, descend, and keep the result if it is better."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from ..data.centers cimport new_centers
from ..data.metric cimport is_sum_of_squares
from ..data.sample cimport new_sample
from ..lloyd.lloyd cimport LloydSettings, Schedule, new_lloyd
from ..lloyd.local_sweep cimport new_local_sweep
from ..lloyd.progress cimport report
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport hash64
from ..runtime.context cimport begin_phase, reach_step
from ..runtime.kernels cimport KM_FLOAT64
from ..runtime.tuning cimport KDTREE_SWEEPS
from ..seeding.bisect cimport bisect, find_splits, start_one_cluster
from ..seeding.kmeans_plusplus cimport new_kmeans_plusplus
from ..seeding.seeder cimport seed_from_rows
from .far_rows cimport move_far_rows
from .hartigan cimport move_single_rows
from .search_tuning cimport (FAR_ROW_PASSES, HARTIGAN_HOPE, HARTIGAN_TRIALS, INERTIA_ROUNDING, JOINING_RANGE,
                             NEGLIGIBLE_GAIN, REGROUPING_SWAPS, RESCUE_ROUNDS, SETTLING_ITERATIONS, TINY_INPUT_ROWS)
from .sparse_hartigan cimport has_short_rows, seed_by_hartigan
from .split_merge cimport new_swapper


cdef LocalSearch new_local_search(Lloyd lloyd, Effort effort, RowKind kind, object listener):
    cdef LocalSearch search = LocalSearch.__new__(LocalSearch)
    cdef Sweep sweep = lloyd.sweep
    cdef const Rows* rows = sweep.centers.rows
    cdef int k = sweep.centers.k
    search.context, search.sweep, search.rows, search.centers = sweep.context, sweep, sweep.rows, sweep.centers
    search.lloyd, search.effort, search.kind, search.listener = lloyd, effort, kind, listener
    search.share, search.swapper = 1, new_swapper(sweep)
    if kind == SUMMARY or (k > 1 and (rows.sparse or (not is_sum_of_squares(rows.metric) and k <= effort.rival_centers))):
        search.plusplus = new_kmeans_plusplus(sweep.context, sweep.centers)
    return search


cdef LocalSearch new_sample_search(Sweep whole, int64_t size, Effort effort, RowKind kind, object listener):
    """A local search with centers of its own, on a sample of a sweep's rows that is still to be filled."""
    cdef Context context = whole.context
    cdef Dataset sample = new_sample(whole.rows, size, kind == SUMMARY or whole.rows.type == KM_FLOAT64)
    cdef Sweep sweep = new_local_sweep(context, new_centers(context, &sample.rows, whole.centers.k, False), KDTREE_SWEEPS)
    cdef Lloyd lloyd = new_lloyd(sweep, LloydSettings(0, 0, Schedule(0, 0, 0), use_momentum=True, to_float32=False), None)
    cdef LocalSearch search = new_local_search(lloyd, effort, kind, listener)
    search.sample = sample
    return search


@cython.no_gc
cdef class LocalSearch:
    cdef int32_t* allocate(self, Memory* memory) except NULL nogil:
        """For a sample that has been filled. Returns room for its labels."""
        self.centers.allocate(NULL)
        self.lloyd.allocate()
        self.swapper.allocate()
        return <int32_t*>alloc(memory, self.rows.n, sizeof(int32_t))

    cdef int begin(self, int32_t* labels) except -1 nogil:
        """The centers are new, and already near the places where they will stay."""
        self.lloyd.start(labels)
        self.sweep.regroup()
        self.cheapest = 0
        return 0

    cdef int seed(self, int32_t* labels) except -1 nogil:
        """Starts by bisecting. Where costs are not squares, a few tight clusters and one for the rest can beat even ones.
        And a few sparse rows share too few columns to show a split. In both cases other starts are tried as well."""
        begin_phase(self.context, b"seeding", self.centers.k, 0)
        start_one_cluster(self.swapper.splitter)
        bisect(self.swapper.splitter, 1)
        self.begin(labels)
        if self.plusplus is None:
            return 0
        cdef double best = INFINITY, inertia = descend(self, self.effort.descent, INFINITY)
        cdef int start
        for start in range(self.effort.rival_starts + (self.effort.hartigan_tries > 0 and has_short_rows(self.rows))):
            if inertia < best:
                best = inertia
                self.swapper.keep()
            if start < self.effort.rival_starts:
                self.plusplus.seed(labels)
            else:
                seed_by_hartigan(self.sweep, self.effort.hartigan_tries, labels)
            self.begin(labels)
            inertia = descend(self, self.effort.descent, best)
        return 0 if inertia < best else go_back(self)

    cdef int improve(self, int64_t rounds, int max_swaps) except -1 nogil:
        """Makes rounds of swaps, at first `max_swaps` at a time. With 0, it makes only those that are sure to pay."""
        cdef int64_t planned = rounds + 1  # the first descent counts as a step
        begin_phase(self.context, b"searching", planned, self.effort.descent.iterations * self.rows.n)
        descend(self, self.effort.descent, INFINITY)
        cdef double best = accept(self), inertia
        cdef bint tiny = is_tiny(self), failed = False
        cdef int64_t failures = 0, patience = min(self.effort.patience, <int64_t>self.centers.k)
        cdef int made = 1
        while rounds > 0 and best > 0 and (tiny or failures < patience) and self.centers.k > 1:
            reach_step(self.context, planned - rounds)
            if not failed and report_round(self, best):
                break
            if self.kind == UNIFORM_SAMPLE and has_heavy_tail(self.best, 1, self.effort):  # a better sample will be drawn
                break
            if failures and (tiny or self.kind == SUMMARY):
                perturb(self, failures)
            else:
                if not failed:
                    self.price_mergers()
                    self.swapper.splitter.set_members(self.sweep.stats, self.sweep.labels)
                    find_splits(self.swapper.splitter, self.centers.k)
                    made = self.swapper.swap(0, 0, True)
                if failed or not self.swapper.promise > self.effort.free_gain * best:  # a guess could spoil a sure gain
                    made = self.swapper.swap(max_swaps, failures * failures, not failed)
                if made == 0 and not tiny:
                    break
                if made * REGROUPING_SWAPS > self.centers.k:
                    self.sweep.regroup()
            inertia = descend(self, self.effort.descent, best)
            rounds -= not inertia < best * (1 - self.effort.free_gain)
            failed = not is_better(inertia, best)
            if failed:
                failures += made <= 1
                max_swaps = made // 2 or min(max_swaps, 1)
            else:
                best, failures = accept(self), 0
        return go_back(self) if failed else 0

    cdef double try_centers(self, int64_t iterations) except -1 nogil:
        """Descends from centers that have been moved, and keeps the result if it is better. Returns the best inertia."""
        cdef Schedule schedule = Schedule(self.effort.descent.momentum, iterations, self.effort.descent.min_gain)
        if is_better(descend(self, schedule, self.best.inertia), self.best.inertia):
            return accept(self)
        go_back(self)
        return self.best.inertia

    cdef int rescue(self, Costs costs, bint far_group) except -1 nogil:
        """The last check, on all rows, that no row costs more than the cheapest merger. Returns whether centers changed.

        `costs` are those of the present centers. If they show a `far_group`, that is split off first.
        """
        cdef bint changed = far_group
        if not (far_group or costs.worst * JOINING_RANGE > self.cheapest):
            return False
        cdef Scope scope = open_scope(&self.context.arena)
        begin_phase(self.context, b"placing outliers", 1, self.effort.descent.iterations * self.rows.n)
        self.centers.stop_rounding()
        self.swapper.allocate()
        if far_group:
            self.improve(RESCUE_ROUNDS, 0)
        else:
            self.keep(costs)
            changed = self.serve_far_rows()
        close_scope(&scope)
        return changed

    cdef int has_far_rows(self, Costs costs) except -1 nogil:
        """Whether `serve_far_rows` would try anything, for present centers that have these costs."""
        cdef Scope scope = open_scope(&self.context.arena)
        self.swapper.mergers.allocate()
        self.best, self.priced = costs, False
        cdef bint found = may_serve(self)
        close_scope(&scope)
        return found

    cdef int serve_far_rows(self) except -1 nogil:
        """Gives centers to the rows that cost more than the cheapest merger, until none does. Returns whether it tried.

        The present centers are the kept ones, before and after.
        """
        cdef int tries = 0
        cdef double before
        cdef bint lumpy
        while tries < FAR_ROW_PASSES and may_serve(self):
            lumpy, before = is_lumpy(self.best, self.centers.k), self.best.inertia
            if not move_far_rows(self.swapper.mergers, min_far_cost(self), lumpy):
                break
            tries, self.priced = tries + 1, False
            if not is_better(descend(self, self.effort.descent, before), before):
                go_back(self)
                break
            self.keep(self.costs)
            if not lumpy and self.best.inertia > before * (1 - negligible_gain(self)):
                break
        return tries > 0

    cdef void keep(self, Costs costs) noexcept nogil:
        """The present centers, which have these costs, are the best so far."""
        self.swapper.keep()
        self.best, self.priced = costs, False

    cdef int price_mergers(self) except -1 nogil:
        if not self.priced:
            self.cheapest, self.priced = self.swapper.mergers.price(), True
        return 0

    cdef int polish(self, bint settle) except -1 nogil:
        """Shakes the centers with a high momentum, if the effort allows. With `settle`, descends until no label changes."""
        if is_tiny(self):
            return 0
        if self.effort.shake.iterations and self.centers.k > 1:
            begin_phase(self.context, b"shaking", 1, self.effort.shake.iterations * self.rows.n)
            descend(self, self.effort.descent, INFINITY)
            self.keep(self.costs)
            self.lloyd.descend(self.effort.shake)
            self.try_centers(self.effort.descent.iterations)
        if settle:
            descend(self, Schedule(self.effort.descent.momentum, SETTLING_ITERATIONS, min_gain=0), INFINITY)
        return 0


cdef inline bint is_tiny(LocalSearch search) noexcept nogil:
    return search.rows.ranges.n_rows <= TINY_INPUT_ROWS


cdef inline bint is_better(double inertia, double best) noexcept nogil:
    return inertia < best * (1 - INERTIA_ROUNDING)


cdef inline double negligible_gain(LocalSearch search) noexcept nogil:
    return max(search.effort.finish.min_gain, NEGLIGIBLE_GAIN)


cdef inline double min_far_cost(LocalSearch search) noexcept nogil:
    """Where single rows decide, it also matters which of them share a center."""
    return search.cheapest / JOINING_RANGE if is_lumpy(search.best, search.centers.k) else search.cheapest


cdef int may_serve(LocalSearch search) except -1 nogil:
    """Whether giving centers to far rows could gain enough. If so, the mergers have been priced."""
    if not (search.centers.k > 1 and search.best.worst * JOINING_RANGE > search.cheapest):
        return False
    search.price_mergers()
    return search.best.worst > min_far_cost(search) and (
        is_lumpy(search.best, search.centers.k)
        or search.swapper.mergers.max_gain(search.best.worst) > negligible_gain(search) * search.best.inertia)


cdef double accept(LocalSearch search) except -1 nogil:
    """Keeps the result of the last descent, once any outliers have been served. Returns its inertia."""
    search.keep(search.costs)
    if search.kind != UNIFORM_SAMPLE and is_lumpy(search.best, search.centers.k):  # otherwise splits may gain more
        search.serve_far_rows()
    return search.best.inertia


cdef int perturb(LocalSearch search, int64_t failures) except -1 nogil:
    """Where rounds are cheap, random changes find optima that no likely swap leads to. Every fourth is a fresh start.

    On a summary they aim at the costly rows.
    """
    cdef bint on_summary = search.kind == SUMMARY
    if failures % 4 == 0:
        if on_summary:
            search.plusplus.seed(search.sweep.labels)
        else:
            seed_from_rows(search.context, search.centers)
        return search.begin(search.sweep.labels)
    search.swapper.restore()
    if failures % 2 != on_summary:
        return search.swapper.jiggle()
    return search.swapper.relocate_to_outlier() if on_summary else search.swapper.relocate()


cdef int go_back(LocalSearch search) except -1 nogil:
    search.swapper.restore()
    search.sweep.assign()
    return 0


cdef double descend(LocalSearch search, Schedule schedule, double best) except -1 nogil:
    """Returns the inertia of the labels, with each center in the middle of its cluster."""
    cdef int64_t n = search.rows.ranges.n_rows, k = search.centers.k
    if is_tiny(search):
        schedule = Schedule(momentum=0, iterations=SETTLING_ITERATIONS, min_gain=0)
    search.lloyd.descend(schedule)
    cdef double inertia = measure_costs(search, best)
    if not (schedule.min_gain == 0 and <double>n * k * search.rows.d <= search.effort.hartigan_work and n == search.rows.n
            and is_sum_of_squares(search.rows.metric) and not search.rows.sparse):
        return inertia
    cdef double hope = HARTIGAN_HOPE * k / n
    if search.hartigan_runs >= HARTIGAN_TRIALS * max(search.effort.small_rounds, 1):
        hope = min(hope, search.hartigan_gain)
    if inertia == best or not (inertia < best * (1 + hope) and is_new_optimum(search, inertia, best)):
        return inertia
    cdef double lowered = measure_costs(search, best) if move_single_rows(search.lloyd) else inertia
    search.hartigan_runs += 1
    if lowered > 0:
        search.hartigan_gain = max(search.hartigan_gain, inertia / lowered - 1)
    return lowered


cdef bint is_new_optimum(LocalSearch search, double inertia, double best) noexcept nogil:
    """Many rounds end in an optimum from which single rows have been moved before. Its inertia tells it from others."""
    cdef double* known = &search.optima[hash64((<uint64_t*>&inertia)[0]) % KNOWN_OPTIMA]
    cdef bint is_new = known[0] != inertia or inertia < best
    known[0] = inertia
    return is_new


cdef inline double measure_costs(LocalSearch search, double best) except -1 nogil:
    """On a tiny input most rounds fail, and then their inertia is all that is needed."""
    cdef double inertia
    if is_tiny(search) and best < INFINITY:
        inertia = search.sweep.inertia()
        if not inertia < best:
            return inertia
    search.sweep.sum_costs(INFINITY, &search.costs)
    return search.costs.inertia


cdef int report_round(LocalSearch search, double inertia) except -1 nogil:
    """Returns whether a listener wants the fit to end."""
    if search.listener is not None:
        search.reports += 1
        search.cancelled = report(search.listener, b"search", search.reports, inertia * search.share, 0, search.centers)
    return search.cancelled
