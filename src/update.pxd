cimport cython
from libc.stdint cimport int32_t

from .centers cimport Centers
from .medians cimport Medians
from .tally cimport Tally


@cython.final
@cython.no_gc
cdef class Updater:
    cdef Centers centers
    cdef Tally tally
    cdef Medians medians  # None if centers are means
    cdef double* shift  # the length of each center's move in the last update; -1 if it stayed
    cdef double** scratch  # two points for each thread
    cdef int per_task

    cdef int allocate(self) except -1 nogil
    cdef int update(self, const int32_t* labels) except -1 nogil


cdef Updater updater_for(Centers centers, Tally tally)
