"""An estimator's checked parameters, and what they mean for Lloyd's algorithm."""

cimport cython

from ..data.metric cimport metric_named
from ..lloyd.lloyd cimport Schedule
from ..runtime.tuning cimport KDTREE_SWEEPS, SMALL_INPUT_ROWS

cdef enum:
    SAMPLE_MAX_ITER = 300  # the default max_iter


@cython.no_gc
cdef class Settings:
    def __init__(self, int k, str metric, bint force_mean, standardize, int64_t max_iter, n_threads):
        self.k, self.metric, self.rules = k, metric, metric_named(metric, force_mean)
        self.standardize, self.max_iter, self.n_threads, self.n_init = standardize, max_iter, n_threads, 1

    cdef LloydSettings for_lloyd(self, int64_t n_rows, bint searched, bint final, bint to_float32) noexcept:
        """The settings for iterating over `n_rows` rows. `searched` says that a search has placed the centers.

        Iterations that are not `final` only find a start on a sample, so they keep the default `max_iter` and `tol`.
        """
        cdef int64_t max_iter = self.max_iter if final else <int64_t>SAMPLE_MAX_ITER
        cdef LloydSettings lloyd = LloydSettings(max_iter, self.tol if final else 0, Schedule(0, 0, 0), searched, to_float32)
        if n_rows > SMALL_INPUT_ROWS:
            lloyd.schedule.momentum = self.effort.finish.momentum
            if self.auto_tol or not final:
                lloyd.schedule.min_gain = self.effort.finish.min_gain
                lloyd.schedule.iterations = self.effort.finish.iterations if searched else 0
        return lloyd

    cdef int64_t expected_sweeps(self, LloydSettings lloyd, bint searched) noexcept:
        """About how often all resident rows will be swept."""
        if self.batch_size:  # an online fit makes one sweep, at its end
            return 1
        if searched and not lloyd.schedule.iterations:
            return KDTREE_SWEEPS  # the number is unknown, so assume enough to repay any screen
        return 1 + self.n_init * min(lloyd.max_iter, lloyd.schedule.iterations or lloyd.max_iter)
