cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.costs cimport Costs, sum_costs
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..update.cluster_stats cimport ClusterStats


@cython.no_gc
cdef class Sweep:
    cdef Context context
    cdef Centers centers
    cdef ClusterStats stats
    # The rows that can be read here, and their labels. These are all rows, except in a DistributedSweep.
    cdef const Rows* rows
    cdef int32_t* labels

    cdef int set_up(self, Context context, Centers centers, const Rows* rows) except -1
    cdef void keep_bounds(self, bint keeps) noexcept nogil
    cdef int allocate(self) except -1 nogil
    cdef int place_at_means(self, const int32_t* labels) except -1 nogil
    cdef int start(self, int32_t* labels) except -1 nogil
    cdef int64_t assign(self) except -1 nogil
    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil
    cdef void regroup(self) noexcept nogil
    cdef int sum_costs(self, double threshold, Costs* costs) except -1 nogil
    cdef double inertia(self) except -1 nogil
    cdef int gather_far_rows(self, int64_t count, bint weighted) except -1 nogil
    cdef int64_t min_size(self, int cluster) noexcept nogil
    cdef int fill_empty_clusters(self, bint by_center) except -1 nogil
    cdef int remove_empty_clusters(self) except -1 nogil
