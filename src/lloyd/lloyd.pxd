cimport cython
from libc.stdint cimport int32_t, int64_t

from ..update.updater cimport Updater
from .momentum cimport Momentum
from .stopping cimport History, Tolerance
from .sweep cimport Sweep


cdef enum Ending:
    CONVERGED  # no label changes any more
    WITHIN_TOL
    UNFINISHED  # out of iterations, or in a cycle
    CANCELLED  # by the listener


# How a run of iterations goes.
cdef struct Schedule:
    double momentum  # the fraction of a center's last step that is added to its next
    int64_t iterations
    double min_gain  # stop once an update takes less than this share off the inertia


cdef struct LloydSettings:
    int64_t max_iter
    double tol  # stop once the centers' squared moves add up to no more than this many times the columns' mean variance
    Schedule schedule  # of `run`. After its iterations, unless they are 0, the run counts as within the tolerance
    bint use_momentum
    bint to_float32  # the final centers are rounded


@cython.final
cdef class Lloyd:
    cdef Sweep sweep
    cdef Updater updater
    cdef LloydSettings settings
    cdef object listener  # of `run`, or None
    cdef Momentum momentum
    cdef Tolerance tolerance
    cdef History history
    cdef int64_t n_iter  # since `start`

    cdef int allocate(self) except -1 nogil
    cdef int start(self, int32_t* labels) except -1 nogil
    cdef int run(self, bint cancelled) except -1 nogil
    cdef int descend(self, Schedule schedule) except -1 nogil


cdef Lloyd new_lloyd(Sweep sweep, LloydSettings settings, object listener)
