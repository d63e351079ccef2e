"""Choosing which groups get a center, when there are more separate groups than centers.

A swap takes only one group out of a cluster that holds many, and finds that group by chance. A *breath* adds k more
centers on rows that are drawn by cost, lets them find their groups, and then merges the cheapest pairs until k are left.
"""

from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport center_at, new_centers
from ..data.costs cimport measure_labelled
from ..data.metric cimport uses_l1
from ..data.reader cimport read_row
from ..data.rows cimport weight_of
from ..lloyd.lloyd cimport LloydSettings, Schedule, new_lloyd
from ..lloyd.local_sweep cimport new_local_sweep
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.context cimport begin_phase, reach_step
from ..seeding.weighted_sampler cimport Sampler, draw_rows, open_sampler, update_total
from .agglomeration cimport merge_down
from .search_tuning cimport (BREATHS_PER_FAILURE, GROUP_ITERATIONS, MAX_BREATHING_CENTERS, MIN_BREATHING_MERGER,
                             NEGLIGIBLE_GAIN, TINY_INPUT_ROWS)


cdef Lloyd new_doubled_lloyd(Sweep whole, Effort effort):
    """Lloyd's algorithm with twice the centers, or None if breaths do not suit the fit. Under L1, mergers are guesses."""
    cdef int k = whole.centers.k
    if not (effort.breaths and 2 < k <= MAX_BREATHING_CENTERS and whole.rows.n > TINY_INPUT_ROWS):
        return None
    if uses_l1(whole.rows.metric) or whole.rows.sparse:
        return None
    cdef Sweep sweep = new_local_sweep(whole.context, new_centers(whole.context, whole.rows, 2 * k, False), 1)
    return new_lloyd(sweep, LloydSettings(0, 0, Schedule(0, 0, 0), use_momentum=False, to_float32=False), None)


cdef int breathe(LocalSearch search, Lloyd doubled) except -1 nogil:
    """Takes breaths for as long as they pay. The present centers are the kept ones, before and after."""
    cdef double before
    cdef int failures = 0, done
    begin_phase(search.context, b"searching", search.effort.breaths, 0)
    for done in range(search.effort.breaths):
        reach_step(search.context, done)
        before = search.best.inertia
        search.price_mergers()
        if search.cheapest < MIN_BREATHING_MERGER * before:
            break
        take_breath(search, doubled)
        failures += not search.try_centers(GROUP_ITERATIONS) < before * (1 - NEGLIGIBLE_GAIN)
        if BREATHS_PER_FAILURE * failures >= search.effort.breaths:
            break
    return 0


cdef int take_breath(LocalSearch search, Lloyd doubled) except -1 nogil:
    cdef Scope scope = open_scope(&search.context.arena)
    cdef int k = search.centers.k, kept = 0, c
    cdef int64_t* drawn = <int64_t*>alloc(scope.memory, k, sizeof(int64_t))
    cdef double* point = <double*>alloc(scope.memory, search.rows.stride, sizeof(double))
    if not draw_costly_rows(search.sweep, k, drawn):
        close_scope(&scope)
        return 0
    doubled.sweep.centers.allocate(NULL)
    for c in range(k):
        read_row(search.context, search.rows, 0, drawn[c], point)
        doubled.sweep.centers.place(c, center_at(search.centers, c))
        doubled.sweep.centers.place(k + c, point)
    doubled.allocate()
    doubled.start(<int32_t*>alloc(scope.memory, search.rows.n, sizeof(int32_t)))
    doubled.descend(Schedule(momentum=0, iterations=GROUP_ITERATIONS, min_gain=0))
    cdef const double* weights = merge_down(doubled.sweep, k, search.cheapest, scope.memory)
    for c in range(k, 2 * k):  # the centers that are left keep their numbers, and so their bounds
        if weights[c] >= 0:
            while weights[kept] >= 0:
                kept += 1
            search.swapper.put(kept, center_at(doubled.sweep.centers, c))
            kept += 1
    for c in range(k):
        if weights[c] >= 0:
            search.swapper.put(c, center_at(doubled.sweep.centers, c))
    close_scope(&scope)
    return 0


cdef int draw_costly_rows(Sweep sweep, int count, int64_t* drawn) except -1 nogil:
    """Draws rows with chances in proportion to their costs. Returns False instead if no row has any."""
    cdef Scope scope = open_scope(&sweep.context.arena)
    cdef Sampler sampler
    cdef int64_t chunk, row
    open_sampler(sweep.context, &sampler, sweep.rows, scope.memory)
    measure_labelled(sweep.context, sweep.rows, &sweep.centers.points, sweep.labels, sampler.mass)
    for row in range(sweep.rows.n):
        sampler.mass[row] = sampler.mass[row] if weight_of(sweep.rows, row) > 0 else 0
    for chunk in range(sampler.chunks):
        update_total(sweep.context, &sampler, chunk)
    cdef bint found = draw_rows(sweep.context, &sampler, count, drawn)
    close_scope(&scope)
    return found
