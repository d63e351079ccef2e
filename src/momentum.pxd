cimport cython

from .update cimport Updater


@cython.final
@cython.no_gc
cdef class Momentum:
    cdef Updater updater
    cdef double* middles  # where the update before the last put each center
    cdef double* swept  # where each was at the last sweep
    cdef double share  # of its last step that a center is pushed on

    cdef int allocate(self) except -1 nogil
    cdef int push(self, double share) except -1 nogil
