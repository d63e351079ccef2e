cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..data.centers cimport Centers
from ..data.metric cimport Metric
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..update.cluster_stats cimport ClusterStats


# The best way found to cut a cluster in two.
cdef struct Split:
    int64_t start, count  # the cluster's part of `members`
    double gain  # what the cut takes off the raw cost, with weights scaled by `weight_factor`; 0 if there is no cut
    double share  # the first half's share of the weight


@cython.final
cdef class Splitter:
    cdef Context context
    cdef const Rows* rows
    cdef Centers centers
    cdef int64_t* members
    cdef Split* splits
    cdef double* axes  # for each cluster, the vector from its second half's mean to its first half's
    cdef double** scratch
    cdef bint recenters  # the clusters that it is given have members, but no centers yet
    cdef bint needs_gap  # a cut counts only if few members lie near it

    cdef int allocate(self) except -1 nogil
    cdef int set_members(self, ClusterStats stats, const int32_t* labels) except -1 nogil
    cdef void find_split(self, int cluster, uint64_t seed, bint recenter, int thread) noexcept nogil
    cdef void mean_of_half(self, int cluster, const double* center, int half, double* point) noexcept nogil
    cdef void divide(self, int cluster, int other, int64_t* spare, int thread) noexcept nogil


cdef Splitter new_splitter(Context context, Centers centers)
cdef bint is_near_pole(Metric metric, double first, double second, double between) noexcept nogil
