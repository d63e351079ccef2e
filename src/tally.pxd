cimport cython
from libc.stdint cimport int64_t

from .block cimport Moves
from .rows cimport Rows
from .sums cimport Sums


cdef struct Count:
    int64_t rows
    int64_t members  # rows of positive weight
    int64_t arrivals  # of members, since the last `merge`
    bint changed  # a member came or went; whoever updates the center clears it


@cython.final
@cython.no_gc
cdef class Tally:
    cdef Rows rows
    cdef int k
    cdef Count* counts
    cdef Count** parts  # each thread's changes; the first is `counts` itself
    cdef Sums sums  # unless centers are medians
    cdef Sums weights  # if there are any
    cdef int empty  # clusters without a member

    cdef int allocate(self, int k) except -1 nogil
    cdef int clear(self) except -1 nogil
    cdef void record(self, int thread, Moves moves) noexcept nogil
    cdef int64_t merge(self) noexcept nogil
    cdef double weight(self, int cluster) noexcept nogil
    cdef bint mean(self, int cluster, double* point) noexcept nogil
