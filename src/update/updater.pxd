cimport cython
from libc.stdint cimport int32_t

from ..data.centers cimport Centers
from ..runtime.context cimport Context
from .cluster_stats cimport ClusterStats
from .medians cimport Medians


@cython.final
cdef class Updater:
    cdef Context context
    cdef Centers centers
    cdef ClusterStats stats
    cdef Medians medians  # allocated only if centers are medians
    cdef double* shift  # how far each center moved in the last update; -1 if it stayed
    cdef double** scratch  # for each thread, the two padded points that `Centers.move` needs
    cdef int centers_per_task

    cdef int allocate(self) except -1 nogil
    cdef int update(self, const int32_t* labels) except -1 nogil


cdef Updater new_updater(Context context, Centers centers, ClusterStats stats)
