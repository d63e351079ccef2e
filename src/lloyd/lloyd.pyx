"""Lloyd's algorithm: give each row its nearest center, move each center to the middle of its rows, and repeat."""

cimport cython

from ..data.metric cimport may_cycle
from ..runtime.arena cimport Memory, memory_of
from ..runtime.context cimport begin_phase, reach_step
from ..runtime.tuning cimport MOMENTUM_ITERATIONS
from ..update.updater cimport new_updater
from .momentum cimport allocate_momentum, extrapolate
from .progress cimport report
from .stopping cimport Visited, has_cycled, within_tolerance


cdef Lloyd new_lloyd(Sweep sweep, LloydSettings settings, object listener):
    cdef Lloyd lloyd = Lloyd.__new__(Lloyd)
    settings.use_momentum &= not may_cycle(sweep.centers.rows.metric)
    lloyd.sweep, lloyd.settings, lloyd.listener = sweep, settings, listener
    lloyd.updater = new_updater(sweep.context, sweep.centers, sweep.stats)
    return lloyd


@cython.no_gc
cdef class Lloyd:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.sweep.context.arena, <void*>self, sizeof(Lloyd))
        self.sweep.allocate()
        self.updater.allocate()
        return allocate_momentum(&self.momentum, self.updater, memory) if self.settings.use_momentum else 0

    cdef int start(self, int32_t* labels) except -1 nogil:
        """Call this whenever the centers have been placed anew. `labels` has room for the rows in memory."""
        cdef double max_shift = self.settings.tol * self.sweep.rows.mean_variance if self.settings.tol > 0 else 0
        self.n_iter, self.tolerance = 0, Tolerance(max_shift, self.settings.schedule.min_gain, typical=0)
        return self.sweep.start(labels)

    cdef int run(self, bint cancelled) except -1 nogil:
        """Iterates as the settings say, unless the fit has been `cancelled`. Returns the Ending.

        However it ends, the labels are those of the final centers, and a cluster is empty only if no row can fill it.
        """
        return finish(self, CANCELLED if cancelled else iterate(self, self.settings.schedule.iterations))

    cdef int run_from_means(self, int64_t iterations) except -1 nogil:
        """Like `run`, with at most this many iterations, for centers that are the means of nearly exact labels.

        With none, the step to those means counts as the one iteration.
        """
        if iterations:
            return finish(self, iterate(self, iterations))
        self.n_iter = 1
        finish(self, WITHIN_TOL)
        if self.listener is not None:
            report(self.listener, b"lloyd", 1, self.sweep.inertia(), self.sweep.rows.n, self.sweep.centers)
        return WITHIN_TOL

    cdef int descend(self, Schedule schedule) except -1 nogil:
        """Makes iterations that are neither counted nor reported. They end with each center in the middle of its rows.

        A momentum of 1 + e falls linearly to 1 - e over the schedule's iterations.
        """
        cdef Tolerance tolerance = Tolerance(max_shift=0, min_gain=schedule.min_gain, typical=0)
        cdef double fall = max(2 * (schedule.momentum - 1), 0)
        cdef int64_t moved = 0, done
        for done in range(schedule.iterations):
            if step(self, &tolerance, schedule.momentum - fall * done / schedule.iterations, done, &moved) != UNFINISHED:
                break
        return 0


cdef int finish(Lloyd lloyd, int ending) except -1 nogil:
    """Rounds the centers if need be, and makes the labels theirs. Returns the final Ending."""
    # Centers stay in float64 for as long as possible. If rounding them moves a row, the fit goes on with rounded ones.
    if lloyd.settings.to_float32 and lloyd.sweep.centers.round_to_float32(lloyd.updater.scratch[0]) and ending == CONVERGED:
        if lloyd.sweep.assign():
            lloyd.updater.update(lloyd.sweep.labels)
            ending = iterate(lloyd, lloyd.settings.schedule.iterations)
    if ending != CONVERGED:
        begin_phase(lloyd.sweep.context, b"labelling", 1, lloyd.sweep.rows.n)
        lloyd.sweep.assign()
    lloyd.sweep.remove_empty_clusters()
    return ending


cdef int iterate(Lloyd lloyd, int64_t limit) except -1 nogil:
    """Makes iterations that are counted and reported. Returns the Ending, which is WITHIN_TOL after `limit` of them."""
    cdef int64_t done = 0, moved = 0
    cdef int ending = UNFINISHED
    cdef Visited* visited = NULL
    cdef int64_t allowed = lloyd.settings.max_iter - lloyd.n_iter
    begin_phase(lloyd.sweep.context, b"iterating", min(limit or allowed, allowed), lloyd.sweep.rows.n)
    while ending == UNFINISHED and lloyd.n_iter < lloyd.settings.max_iter:
        ending = step(lloyd, &lloyd.tolerance, lloyd.settings.schedule.momentum, done, &moved)
        lloyd.n_iter, done = lloyd.n_iter + 1, done + 1
        reach_step(lloyd.sweep.context, done)
        if lloyd.listener is not None:
            if report(lloyd.listener, b"lloyd", lloyd.n_iter, lloyd.sweep.inertia(), moved, lloyd.sweep.centers):
                return CANCELLED
        if ending == UNFINISHED and may_cycle(lloyd.sweep.rows.metric) and has_cycled(&visited, lloyd.sweep.centers):
            break
        if ending == UNFINISHED and done == limit:
            return WITHIN_TOL
    return ending


cdef int step(Lloyd lloyd, Tolerance* tolerance, double momentum, int64_t done, int64_t* moved) except -1 nogil:
    """Makes one iteration, after `done` others in a row. Returns the Ending, which is UNFINISHED if more should follow."""
    if momentum > 0 and lloyd.settings.use_momentum and 0 < done < MOMENTUM_ITERATIONS and not lloyd.sweep.centers.rounded:
        # A center's first step comes from an arbitrary start, so it says nothing about the direction of the next.
        extrapolate(&lloyd.momentum, lloyd.updater, momentum if done > 1 else 0)
    moved[0] = lloyd.sweep.assign()
    cdef bint refilled = lloyd.sweep.fill_empty_clusters(False) > 0
    if not (lloyd.updater.update(lloyd.sweep.labels) or refilled):
        return CONVERGED
    return WITHIN_TOL if not refilled and within_tolerance(tolerance, lloyd.sweep, lloyd.updater.shift) else UNFINISHED
