cimport cython
from libc.stdint cimport int32_t, int64_t

from ..update.updater cimport Updater
from .momentum cimport Momentum
from .stopping cimport Tolerance
from .sweep cimport Sweep


cdef enum Ending:
    CONVERGED  # no label changes any more
    WITHIN_TOL  # a stopping rule has ended it
    UNFINISHED  # out of iterations, or in a cycle
    CANCELLED  # by the listener


# The momentum and the limits of a run of iterations.
cdef struct Schedule:
    double momentum  # the fraction of a center's last step that is added to its next
    int64_t iterations  # at most
    double min_gain  # stop once an update takes less than this share off the inertia


cdef struct LloydSettings:
    int64_t max_iter
    double tol  # stop once the centers' squared moves add up to no more than this many times the columns' mean variance
    Schedule schedule  # for `run`, which ends as WITHIN_TOL after `schedule.iterations` unless that is 0
    bint use_momentum  # False turns off the momentum of every schedule
    bint to_float32  # the final centers are rounded


@cython.final
cdef class Lloyd:
    cdef Sweep sweep
    cdef Updater updater
    cdef LloydSettings settings
    cdef object listener  # is told of each iteration of `run`; may be None
    cdef Momentum momentum
    cdef Tolerance tolerance
    cdef int64_t n_iter  # since `start`

    cdef int allocate(self) except -1 nogil
    cdef int start(self, int32_t* labels) except -1 nogil
    cdef int run(self, bint cancelled) except -1 nogil
    cdef int run_from_means(self, int64_t iterations) except -1 nogil
    cdef int descend(self, Schedule schedule) except -1 nogil


cdef Lloyd new_lloyd(Sweep sweep, LloydSettings settings, object listener)
