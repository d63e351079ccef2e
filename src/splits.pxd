cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from .centers cimport Centers
from .rows cimport Rows
from .tally cimport Tally


# The best way found to cut a cluster in two.
cdef struct Split:
    int64_t start, count  # of the cluster's part of `members`
    double gain  # what the cut takes off the cost, in the units of `unit_weight`; 0 if there is none
    double share  # of the weight, in the first half


@cython.final
@cython.no_gc
cdef class Splitter:
    cdef Rows rows
    cdef Centers centers
    cdef int64_t* members
    cdef Split* splits
    cdef double* spans  # for each cluster, the way from its second half's middle to its first's
    cdef double** scratch

    cdef int allocate(self, int64_t most_members) except -1 nogil
    cdef int recall(self, Tally tally, const int32_t* labels) except -1 nogil
    cdef void study(self, int cluster, uint64_t seed, bint recenter, int thread) noexcept nogil
    cdef void half(self, int cluster, const double* center, int which, double* point) noexcept nogil
    cdef void divide(self, int cluster, int other, int64_t* spare, int thread) noexcept nogil


cdef Splitter splitter_for(Centers centers)
