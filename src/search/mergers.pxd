cimport cython
from libc.stdint cimport int32_t

from ..assign.float32_screen cimport Float32Screen
from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context


@cython.final
cdef class Mergers:
    cdef Context context
    cdef Sweep sweep
    cdef const Rows* rows
    cdef Centers centers
    cdef Float32Screen screen  # finds each center's neighbors
    cdef int n_neighbors
    cdef double* weights  # from `merger_weight`
    cdef int32_t* neighbors  # each center's nearest, itself among them
    cdef double* gaps  # the raw distances to them
    cdef int32_t* partner  # the neighbor with which a cluster merges most cheaply
    cdef double* costs  # of that merger, by `merger_cost`
    cdef double* point  # scratch

    cdef int allocate(self) except -1 nogil
    cdef double price(self) except -1 nogil
    cdef double max_gain(self, double cost) noexcept nogil


cdef Mergers new_mergers(Sweep sweep)
cdef double merger_weight(Sweep sweep, int cluster, double* scratch) noexcept nogil
