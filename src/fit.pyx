"""One fit, from the first look at the rows to the best of the restarts."""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport uint64_t

from .arena cimport Memory, Scope, close_scope, open_scope, take
from .arrays cimport FLOAT32, FLOAT64, INT32, INT64, new_matrix, new_vector
from .centers cimport centers_for
from .columns cimport Columns, describe_columns, find_divisors
from .distance cimport Costs, add_costs
from .faults cimport complain, require_weight
from .kernels cimport ceil_div
from .lloyd cimport CALLED_OFF, CLOSE, STABLE, UNFINISHED, Pace, lloyd_for
from .machine cimport FloatMode, occupy, restore_floats, standard_floats
from .metric cimport metric_named
from .online cimport online_for
from .passes cimport run_passes
from .rows cimport borrow, gives_float32
from .run cimport new_run, scramble
from .search cimport search_for
from .seeding cimport GIVEN, seeder_for
from .survey cimport survey
from .tile_screen cimport tile_cycles
from .transport cimport transport_for
from .tuning cimport LIMITED_MOMENTUM, SMALL_INPUT_ROWS

import numpy as np


@cython.final
@cython.no_gc
cdef class Settings:
    """An estimator's checked parameters."""

    def __init__(self, int k, str metric, bint mean, standardize, int64_t max_iter, n_threads):
        self.k, self.max_iter, self.n_threads = k, max_iter, n_threads
        self.metric, self.metric_name = metric_named(metric, mean), metric
        self.standardize, self.by_range = standardize, isinstance(standardize, str)
        self.n_init = 1

    cdef void pace(self, Lloyd lloyd, int64_t rows, bint searched) noexcept:
        """Sets how the iterations over all rows go, and when they stop."""
        lloyd.max_iter = self.max_iter
        if rows > SMALL_INPUT_ROWS:
            lloyd.push = self.effort.finish.momentum if searched else 0
            lloyd.stopping.share = self.effort.finish.least_gain if self.auto_tol else 0
            lloyd.enough = self.effort.finish.iterations if searched and self.auto_tol else 0
        if lloyd.enough or not searched:
            lloyd.assigner.likely_sweeps = 1 + self.n_init * min(self.max_iter, lloyd.enough or self.max_iter)
        if self.batch_size:  # an online fit asks for one labelling, at its end
            lloyd.assigner.likely_sweeps = 1


@cython.final
@cython.no_gc
cdef class Fit:
    """Made and read with the GIL; computed without it. The arguments have been checked."""

    def __init__(self, Settings settings, X, names, weights, init, int n_init, uint64_t seed, listener, known=None,
                 limits=None):
        # `known` has fewer centers, from an earlier fit, for the search to go on from. `limits` are on the sizes.
        cdef int k = settings.k
        cdef bint searches = isinstance(init, str) and init == "auto" and not settings.batch_size
        self.settings, self.n_init = settings, n_init
        self.rows = borrow(X, settings.metric, names)
        self.cycles = self.rows.n * tile_cycles(self.rows.d, k)
        self.run = self.rows.run = new_run(settings.n_threads, self.cycles)
        self.run.random_state = scramble(seed)
        self.rows.weigh(weights)
        self.centers = centers_for(self.rows)
        self.lloyd = lloyd_for(self.centers, k)
        self.lloyd.listener = listener
        settings.pace(self.lloyd, self.rows.n, searches)
        if limits is not None:
            self.lloyd.transport = transport_for(self.centers, self.lloyd.tally, limits)
            self.lloyd.push = LIMITED_MOMENTUM
        if searches:
            self.search = search_for(self.lloyd, k, settings.effort, known)
        else:
            self.seeder = seeder_for(self.centers, init)
        if settings.batch_size:
            self.online = online_for(self.centers, k, settings.batch_size, settings.decay)
        else:
            self.centers.by_value = searches and (limits is None or self.lloyd.transport.alike)
            self.to_float32 = gives_float32(self.rows)

        self.arrays = {
            "cluster_centers_": new_matrix(k, self.rows.d, FLOAT32 if self.to_float32 else FLOAT64, &self.best_centers),
            "labels_": new_vector(self.rows.n, INT32, &self.best_labels),
            "cluster_sizes_": new_vector(k, INT64, &self.best_sizes),
            "cluster_weights_": new_vector(k, FLOAT64, &self.best_weights),
            "scale_": new_vector(self.rows.d, FLOAT64, &self.divisors) if settings.standardize else None,
            "_metric": settings.metric_name,
        }
        if self.online is not None:
            self.arrays["_lengths"] = new_vector(k, FLOAT64, &self.lengths)
        if names is not None:
            self.arrays["feature_names_in_"] = np.array(names, object)

    def allow(self, double size):
        self.run.arena.memory.allowance = size

    def execute(self):
        with nogil:
            self.compute()

    def attributes(self):
        """The fitted attributes, by name."""
        self.arrays["inertia_"] = self.inertia
        self.arrays["n_iter_"] = self.n_iter
        self.arrays["converged_"] = self.converged
        self.arrays["n_features_in_"] = self.rows.d
        return self.arrays

    cdef int compute(self) except -1 nogil:
        cdef Scope scope = open_scope(&self.run.arena)
        cdef FloatMode mode = standard_floats()
        occupy(1)
        try:
            prepare_rows(self, scope.memory)
            restart(self, scope.memory)
        finally:
            close_scope(&scope)
            occupy(-1)
            restore_floats(mode)
        return 0


cdef int prepare_rows(Fit fit, Memory* memory) except -1 nogil:
    cdef Columns columns
    cdef double tol = fit.settings.tol, deviation
    cdef int64_t j
    fit.rows.open()
    survey(fit.rows)
    require_weight(fit.rows)
    if fit.divisors != NULL or tol > 0:
        describe_columns(fit.rows, &columns, tol > 0 or not fit.settings.by_range, memory)
    if fit.divisors != NULL:
        find_divisors(fit.rows, &columns, fit.settings.by_range, fit.divisors)
        fit.rows.divide_by(fit.divisors)
    for j in range(fit.rows.d if tol > 0 else 0):
        deviation = columns.deviation[j] / (fit.divisors[j] if fit.divisors != NULL else 1)
        fit.lloyd.stopping.shift += tol * deviation * deviation / fit.rows.d
    if not isfinite(fit.lloyd.stopping.shift) and isfinite(tol):
        complain(fit.rows)
    return 0


cdef int restart(Fit fit, Memory* memory) except -1 nogil:
    cdef int32_t* labels = fit.best_labels
    cdef int ending, attempt
    fit.centers.allocate(fit.settings.k)
    if fit.seeder is not None:
        fit.seeder.allocate()
    if fit.n_init > 1:
        labels = <int32_t*>take(memory, fit.rows.n, sizeof(int32_t))
    fit.inertia = INFINITY
    for attempt in range(fit.n_init):
        ending = from_seeds(fit, attempt, labels) if fit.search is None else from_search(fit, labels)
        if ending == CALLED_OFF or (fit.search is not None and fit.search.solved):
            break
    return 0


cdef int from_seeds(Fit fit, int attempt, int32_t* labels) except -1 nogil:
    """One attempt from a textbook start. Returns the Ending."""
    cdef Costs costs
    cdef int ending
    fit.seeder.seed(attempt, labels)
    if fit.online is not None:
        fit.online.allocate(fit.best_weights, fit.lengths)
        ending = run_passes(fit.online, fit.lloyd, fit.settings.shuffle, labels)
        add_costs(fit.rows, &fit.centers.points, labels, 0, &costs)
    else:
        if attempt == 0:
            fit.lloyd.allocate()
        fit.lloyd.limited = False
        fit.lloyd.start(labels)
        if fit.lloyd.transport is not None:
            limit_sizes(fit, labels)
        ending = finish(fit, &costs)
    keep_if_best(fit, labels, costs.inertia, ending)
    return ending


cdef int from_search(Fit fit, int32_t* labels) except -1 nogil:
    """One attempt by the search. Returns the Ending.

    The iterations over all rows give their memory back before a sample takes any, so the two never add up.
    """
    cdef Costs costs = Costs(0, 0, 0, 0, 0)
    fit.search.sketch()
    cdef Scope scope = open_scope(&fit.run.arena)
    cdef int ending = leave_sample(fit, labels, &costs)
    cdef bint misled = ending != CALLED_OFF and fit.search.was_misled(costs)
    if misled or fit.search.suspect:
        close_scope(&scope)
        if misled:
            fit.search.resketch(labels)
        fit.search.suspect = False
        scope = open_scope(&fit.run.arena)
        ending = leave_sample(fit, labels, &costs)
    cdef bint changed = ending != CALLED_OFF and fit.search.rescue(costs)
    if fit.lloyd.transport is not None:
        limit_sizes(fit, labels)
    if changed or fit.lloyd.transport is not None:
        ending = finish(fit, &costs)
    keep_if_best(fit, labels, costs.inertia, ending)
    close_scope(&scope)
    return ending


cdef int leave_sample(Fit fit, int32_t* labels, Costs* costs) except -1 nogil:
    """Goes on with all rows, and returns the Ending.

    If the sample is suspect, or size limits are still to come, it goes only as far as to show any far rows.
    """
    fit.lloyd.allocate()
    fit.search.start(labels)
    if fit.lloyd.transport is None and not fit.search.suspect:
        return finish(fit, costs)
    if fit.search.called_off():
        return CALLED_OFF
    if fit.search.serves_far_rows:
        fit.lloyd.descend(Pace(momentum=0, iterations=1, least_gain=0))
        add_costs(fit.rows, &fit.centers.points, labels, fit.search.reach, costs)
    return UNFINISHED


cdef int finish(Fit fit, Costs* costs) except -1 nogil:
    cdef bint called_off = fit.search is not None and fit.search.called_off()
    if called_off:
        fit.lloyd.max_iter = 0
    cdef int ending = fit.lloyd.run(fit.to_float32)
    add_costs(fit.rows, &fit.centers.points, fit.lloyd.assigner.labels, 0 if fit.search is None else fit.search.reach, costs)
    return CALLED_OFF if called_off else ending


cdef int limit_sizes(Fit fit, int32_t* labels) except -1 nogil:
    if not fit.lloyd.transport.alike and (fit.seeder is None or fit.seeder.start != GIVEN):
        fit.lloyd.assign()
        fit.lloyd.transport.match_sizes()
    fit.lloyd.limited = True
    fit.lloyd.start(labels)
    if fit.search is not None and not fit.search.called_off():
        fit.lloyd.descend(fit.settings.effort.limited)
    return 0


cdef enum:
    RENUMBERED_PER_TASK = 32768


cdef struct Renumbering:
    const int32_t* labels
    const int32_t* rank
    int32_t* out
    int64_t n


cdef int keep_if_best(Fit fit, const int32_t* labels, double inertia, int ending) except -1 nogil:
    """Copies the present solution into the result, with the clusters numbered by their rank."""
    cdef const int32_t* rank = fit.centers.rank
    cdef Renumbering job = Renumbering(labels, rank, fit.best_labels, fit.rows.n)
    cdef int c
    if not inertia < fit.inertia:
        return 0
    fit.inertia, fit.n_iter, fit.converged = inertia, fit.lloyd.n_iter, ending == STABLE or ending == CLOSE
    fit.centers.export(fit.best_centers, fit.to_float32)
    fit.empty = fit.lloyd.tally.empty
    for c in range(fit.settings.k):
        fit.best_sizes[rank[c]] = fit.lloyd.tally.counts[c].rows
        if fit.online is None:
            fit.best_weights[rank[c]] = fit.lloyd.tally.weight(c)
    if fit.centers.by_value or labels != fit.best_labels:
        fit.run.spread(renumber_task, &job, ceil_div(job.n, RENUMBERED_PER_TASK), job.n)
    return 0


cdef void renumber_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Renumbering job = (<Renumbering*>context)[0]
    cdef int64_t row
    for row in range(index * RENUMBERED_PER_TASK, min(job.n, (index + 1) * RENUMBERED_PER_TASK)):
        job.out[row] = job.rank[job.labels[row]]
