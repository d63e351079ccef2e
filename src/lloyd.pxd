cimport cython
from libc.stdint cimport int32_t, int64_t

from .assign cimport Assigner
from .centers cimport Centers
from .momentum cimport Momentum
from .stopping cimport Stopping
from .tally cimport Tally
from .transport cimport Transport
from .update cimport Updater


cdef enum Ending:
    STABLE  # no label changes any more
    CLOSE  # within `tol`
    UNFINISHED  # out of iterations, or in a cycle
    CALLED_OFF  # by the listener


# ckmeans/_effort.py says what these mean.
cdef struct Pace:
    double momentum
    int64_t iterations
    double least_gain


@cython.final
@cython.no_gc
cdef class Lloyd:
    cdef Centers centers
    cdef Tally tally
    cdef Assigner assigner
    cdef Transport transport  # None without size limits
    cdef bint limited  # labels come from that, and not from the assigner
    cdef object remote  # None unless the rows are elsewhere; remote.pyx says what it does
    cdef Updater updater
    cdef Momentum momentum  # None in the textbook's algorithm
    cdef double push  # the momentum in `run`
    cdef int64_t enough  # iterations after which `run` counts as close; 0 for none
    cdef object listener
    cdef Stopping stopping
    cdef int64_t max_iter
    cdef int64_t n_iter
    cdef int64_t* members  # scratch for repairs
    cdef int64_t* donor

    cdef int gain_momentum(self) except -1
    cdef int allocate(self) except -1 nogil
    cdef int start(self, int32_t* labels) except -1 nogil
    cdef int run(self, bint to_float32) except -1 nogil
    cdef int descend(self, Pace pace) except -1 nogil
    cdef int64_t assign(self) except -1 nogil
    cdef int fill_all(self) except -1 nogil


cdef Lloyd lloyd_for(Centers centers, int k)
