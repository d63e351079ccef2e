from libc.stdint cimport int64_t

from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from .cluster_stats cimport ClusterStats


cdef struct Medians:
    int64_t* members  # the members of the stale clusters, as `list_members` gives them
    int64_t* starts
    int columns  # how many columns are gathered in one pass over a cluster's rows
    double* values  # a slot for each member in each of those columns
    double* weights  # a slot for each member, or NULL


cdef int allocate_medians(Medians* medians, const Rows* rows, int k, Memory* memory) except -1 nogil
cdef void find_medians(const Medians* medians, ClusterStats stats, int thread, int cluster, double* point) noexcept nogil
