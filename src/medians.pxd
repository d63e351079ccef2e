cimport cython
from libc.stdint cimport int64_t

from .tally cimport Tally


@cython.final
@cython.no_gc
cdef class Medians:
    cdef Tally tally
    cdef int64_t* members  # the rows of positive weight in the changed clusters, cluster by cluster
    cdef int64_t* starts
    cdef double* values  # a slot for each member of as many columns as are taken at once
    cdef int columns
    cdef double* weights  # a slot for each member, or NULL

    cdef int allocate(self) except -1 nogil
    cdef void find(self, int thread, int cluster, double* point) noexcept nogil
