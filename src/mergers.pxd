cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t

from .assign cimport Assigner
from .centers cimport Centers
from .metric cimport Metric
from .tally cimport Tally


@cython.final
@cython.no_gc
cdef class Mergers:
    cdef Centers centers
    cdef Tally tally
    cdef Assigner ranker  # finds a few nearest centers
    cdef double* weights  # as `ward` takes them, in the units of `unit_weight`
    cdef int32_t* neighbors  # each center's nearest, itself among them
    cdef double* gaps  # the raw distances to them
    cdef int32_t* partner  # the neighbor with which a cluster merges most cheaply
    cdef double* costs  # of that merger, by `ward`
    cdef double* point  # scratch

    cdef int allocate(self) except -1 nogil
    cdef double price(self) except -1 nogil
    cdef double most_gain(self, double cost) noexcept nogil


cdef Mergers mergers_for(Centers centers, Tally tally, int k)


cdef inline double ward(Metric metric, double first, double second, double raw) noexcept nogil:
    """What two clusters, with centers this far apart, cost more as one, as a raw distance. A guess under Manhattan.

    `first` and `second` are their weights or, under cosine, the lengths of their sums.
    """
    if not (first > 0 and second > 0):
        return 0
    cdef double share = first / (first + second), cost = share * second * raw
    return cost * 2 / (1 + sqrt(max(1 - share * (1 - share) * raw, 0))) if metric.unit else cost
