"""One fit, whatever the source of its rows.

1. The source checks the rows, and finds their scale.
2. Each restart seeds or searches, and then iterates over the resident rows. Under size limits it goes on within them.
3. If the resident rows are only a sample, the best restart goes on over all rows.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from ..assign.screen cimport sweep_cycles
from ..balanced.limited_fit cimport LimitedStart, run_within_limits
from ..balanced.limited_sweep cimport SizeLimitedSweep, new_size_limited_sweep
from ..data.centers cimport new_centers
from ..data.costs cimport Costs
from ..data.rows cimport Rows, gives_float32
from ..lloyd.lloyd cimport CANCELLED, CONVERGED, UNFINISHED, WITHIN_TOL, LloydSettings, new_lloyd
from ..lloyd.local_sweep cimport new_local_sweep
from ..lloyd.sweep cimport Sweep
from ..online.epochs cimport Epochs, run_epochs
from ..online.online cimport new_online
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport hash64
from ..runtime.arrays cimport FLOAT32, FLOAT64, INT32, INT64, Layout, new_matrix, new_vector, read_layout
from ..runtime.context cimport begin_phase, new_context
from ..runtime.tuning cimport LIMITED_MOMENTUM
from ..search.batch_method cimport exact_iterations, leave_batches, place_by_batches
from ..search.local_method cimport search_locally
from ..search.local_search cimport TRUE_WEIGHTS, new_local_search
from ..search.search cimport new_search
from ..seeding.seeder cimport new_seeder
from ..sources.remote_source cimport RemoteSource

import numpy as np

cdef enum:
    LABELS_PER_TASK = 32768


@cython.no_gc
cdef class Fit:
    """A Fit is made and read with the GIL, and computed without it. Python has checked the arguments.

    `init` is a name or an array. `known` has fewer centers, from an earlier fit, for the search to go on from. `limits` has
    the smallest and the largest size of each cluster.
    """

    def __init__(self, Settings settings, X, names, weights, init, int n_init, uint64_t seed, listener, known=None,
                 limits=None):
        self.settings, self.n_init, self.source = settings, n_init, source_for(X)
        self.source.set_up(X, names, weights, settings.rules, settings.standardize, settings.tol > 0, seed)
        cdef const Rows* rows = &self.source.resident.rows
        cdef bint to_float32 = gives_float32(rows) and not settings.batch_size
        self.cycles = rows.n * sweep_cycles(rows.d, settings.k)
        self.context = new_context(settings.n_threads, self.cycles)
        self.context.random_state = hash64(seed)
        self.learned = {
            "cluster_centers_": new_matrix(settings.k, rows.d, FLOAT32 if to_float32 else FLOAT64, &self.best_centers),
            "labels_": new_vector(rows.n, INT32, &self.best_labels),
            "cluster_sizes_": new_vector(settings.k, INT64, &self.best_sizes),
            "cluster_weights_": new_vector(settings.k, FLOAT64, &self.best_weights),
            "scale_": self.source.scale,
            "n_features_in_": rows.d,
            "_metric": settings.metric,
        }
        if settings.batch_size:
            self.learned["_lengths"] = new_vector(settings.k, FLOAT64, &self.lengths)
        if limits is not None:
            self.learned["_prices"] = new_vector(settings.k, FLOAT64, &self.best_prices)
        if names is not None:
            self.learned["feature_names_in_"] = np.array(names, object)
        self.labels, self.inertia = self.best_labels, INFINITY
        self.restart_labels = new_vector(rows.n, INT32, &self.labels) if n_init > 1 else None
        make_stages(self, rows, init, listener, known, limits, to_float32)

    def limit_copies(self, double size):
        """No copy of the rows that only saves time may take more than this many bytes."""
        self.context.arena.memory.optional_limit = size

    def execute(self, watcher=None):
        """A `watcher` is called about ten times a second, with the phase, the start, the steps done and their total."""
        self.context.watcher = watcher
        with nogil:
            self.compute()

    def attributes(self):
        """The fitted attributes, by name."""
        cdef dict learned = self.learned
        learned["labels_"] = self.source.all_labels(learned["labels_"], learned["cluster_centers_"])
        learned["inertia_"], learned["n_iter_"], learned["converged_"] = self.inertia, self.n_iter, self.converged
        return learned

    cdef int compute(self) except -1 nogil:
        return self.context.run_without_gil(run_stages, <void*>self)


cdef Source source_for(X):
    """Chooses the Source for an input. Arrays are ruled out first, because a `hasattr` that fails is slow."""
    cdef Layout layout
    if not read_layout(X, &layout) and hasattr(X, "draw_sample"):
        return RemoteSource.__new__(RemoteSource)
    return Source.__new__(Source)


cdef int make_stages(Fit fit, const Rows* rows, init, listener, known, limits, bint to_float32) except -1:
    cdef Settings settings = fit.settings
    cdef Context context = fit.context
    cdef bint given = not isinstance(init, str), searches = not given and init == "auto" and not settings.batch_size
    cdef bint equal_limits = limits is None or (limits == limits[:, :1]).all()
    cdef Centers centers = new_centers(context, rows, settings.k, searches and equal_limits)
    cdef Sweep final_sweep = fit.source.final_sweep(context, centers)
    cdef LloydSettings lloyd = settings.for_lloyd(rows.n, searches, final_sweep is None, to_float32)
    cdef Sweep sweep = new_local_sweep(context, centers, settings.expected_sweeps(lloyd, searches))
    fit.centers, fit.resident = centers, new_lloyd(sweep, lloyd, listener)
    if searches:
        fit.search = new_search(fit.resident, settings.effort, known, limits)
    else:
        fit.seeder = new_seeder(context, centers, init)
    if settings.batch_size:
        fit.online = new_online(context, centers, settings.batch_size, settings.decay, 0)
    if limits is not None:
        lloyd.schedule.momentum, fit.renumbers = LIMITED_MOMENTUM, not (equal_limits or given)
        fit.limited = new_lloyd(new_size_limited_sweep(context, centers, limits), lloyd, listener)
    if final_sweep is not None:
        fit.remote = new_lloyd(final_sweep, settings.for_lloyd(fit.source.n_rows, searches, True, to_float32), listener)
        fit.remote_start = fit.seeder if given else new_seeder(context, centers, fit.learned["cluster_centers_"])
        fit.n_init = 0 if given else fit.n_init
        if searches and fit.source.n_rows > rows.n:
            fit.remote_rescue = new_local_search(fit.remote, settings.effort, TRUE_WEIGHTS, None)
    return 0


cdef int run_stages(void* fit) except -1 nogil:
    begin_phase((<Fit>fit).context, b"checking", 1, 0)
    (<Fit>fit).source.prepare((<Fit>fit).context)
    (<Fit>fit).centers.allocate(NULL)
    run_restarts(<Fit>fit)
    return 0 if (<Fit>fit).remote is None else finish_remotely(<Fit>fit)


cdef int run_restarts(Fit fit) except -1 nogil:
    cdef int ending, restart
    for restart in range(fit.n_init):
        fit.context.meter.start = restart
        begin_phase(fit.context, b"seeding", fit.centers.k, 0)
        ending = from_seeds(fit, restart) if fit.search is None else from_search(fit)
        if ending == CANCELLED or (fit.search is not None and fit.search.solved):
            break
    return 0


cdef int from_seeds(Fit fit, int restart) except -1 nogil:
    """Makes one restart from a textbook start. Like the next three functions, it returns the Ending."""
    cdef Epochs epochs = Epochs(fit.settings.max_iter, fit.settings.shuffle, fit.best_weights, fit.lengths, done=0)
    cdef int ending
    fit.seeder.seed(restart, fit.labels)
    if fit.online is not None:  # it has only one restart, so it can keep its running weights in the result
        ending = run_epochs(fit.online, fit.resident.sweep, &epochs, fit.resident.listener, fit.labels)
        return keep_if_best(fit, fit.resident.sweep, fit.resident.sweep.inertia(), epochs.done, ending)
    if fit.limited is not None:
        return finish_within_limits(fit, LimitedStart(NULL, NULL, -1, False))
    if restart == 0:  # the screens' copies of the rows serve all restarts
        fit.resident.allocate()
    fit.resident.start(fit.labels)
    ending = fit.resident.run(False)
    return keep_if_best(fit, fit.resident.sweep, fit.resident.sweep.inertia(), fit.resident.n_iter, ending)


cdef int from_search(Fit fit) except -1 nogil:
    cdef Scope outer = open_scope(&fit.context.arena)
    cdef double* prices = <double*>alloc(outer.memory, fit.centers.k, sizeof(double)) if fit.search.learns_prices else NULL
    cdef Scope scope = open_scope(&fit.context.arena)
    cdef Costs costs = Costs(0, 0, 0, 0, 0)
    cdef LimitedStart start = LimitedStart(NULL, &fit.settings.effort.limited, -1, False)
    cdef int ending = UNFINISHED
    if not place_by_batches(fit.search, fit.labels, prices):
        ending = search_locally(fit.search, fit.labels, &costs)
    elif fit.search.batched.priced:
        start = LimitedStart(prices, NULL, exact_iterations(fit.search), False)
    else:
        ending = leave_batches(fit.search, fit.labels, &costs)
    if fit.limited is None:
        keep_if_best(fit, fit.resident.sweep, costs.inertia, fit.resident.n_iter, ending)
    else:
        close_scope(&scope)
        start.cancelled = fit.search.is_cancelled()
        ending = finish_within_limits(fit, start)
    close_scope(&outer)
    return ending


cdef int finish_within_limits(Fit fit, LimitedStart start) except -1 nogil:
    if fit.renumbers:
        (<SizeLimitedSweep>fit.limited.sweep).match_sizes(fit.resident.sweep, fit.labels)
    cdef Scope scope = open_scope(&fit.context.arena)
    cdef int ending = run_within_limits(fit.limited, fit.labels, start)
    keep_if_best(fit, fit.limited.sweep, fit.limited.sweep.inertia(), fit.limited.n_iter, ending)
    close_scope(&scope)
    return ending


cdef int finish_remotely(Fit fit) except -1 nogil:
    cdef Costs costs
    fit.remote_start.seed(0, NULL)
    fit.remote.allocate()
    fit.remote.start(NULL)
    cdef int ending = fit.remote.run(False)
    fit.remote.sweep.sum_costs(INFINITY, &costs)
    if fit.remote_rescue is not None and fit.remote_rescue.rescue(costs, False):
        ending = fit.remote.run(False)
    fit.inertia = INFINITY  # so that this result replaces that of the sample
    return keep_if_best(fit, fit.remote.sweep, fit.remote.sweep.inertia(), fit.remote.n_iter, ending)


cdef int keep_if_best(Fit fit, Sweep sweep, double inertia, int64_t n_iter, int ending) except -1 nogil:
    """Makes a sweep's solution the result if it beats that, with the clusters numbered by rank. Returns `ending`."""
    cdef const int32_t* rank = fit.centers.rank
    cdef int c
    if not inertia < fit.inertia:
        return ending
    fit.inertia, fit.n_iter, fit.n_empty = inertia, n_iter, sweep.stats.n_empty
    fit.converged = ending == CONVERGED or ending == WITHIN_TOL
    fit.centers.export(fit.best_centers, fit.resident.settings.to_float32)
    for c in range(fit.centers.k):
        fit.best_sizes[rank[c]] = sweep.stats.counts[c].rows
        if fit.online is None:  # an online fit has left its running weights there
            fit.best_weights[rank[c]] = sweep.stats.weight(c)
    if fit.limited is not None:
        (<SizeLimitedSweep>sweep).export_prices(fit.best_prices)
    if fit.remote is None and (fit.centers.sorted_by_value or fit.labels != fit.best_labels):
        fit.context.parallel_for(renumber_task, <void*>fit, sweep.rows.n, LABELS_PER_TASK, sweep.rows.n)
    return ending


cdef void renumber_task(Context context, void* fit, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef const int32_t* labels = (<Fit>fit).labels
    cdef const int32_t* rank = (<Fit>fit).centers.rank
    cdef int32_t* out = (<Fit>fit).best_labels
    cdef int64_t row
    for row in range(start, end):
        out[row] = rank[labels[row]]
