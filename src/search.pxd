cimport cython
from libc.stdint cimport int32_t, int64_t

from .lloyd cimport Lloyd
from .rounds cimport Effort, Rounds
from .rows cimport Rows


@cython.final
@cython.no_gc
cdef class Search:
    cdef Effort effort
    cdef Lloyd lloyd  # on all rows
    cdef Rounds whole  # likewise
    cdef Rounds sampled  # None if there are too few rows for a sample to pay
    cdef Rows known  # the centers of a fit with a smaller k, or None
    cdef double reach  # a raw distance far beyond that of any row in the sample; 0 without one
    cdef double spare  # the least that it costs to free a center
    cdef bint solved  # exactly, for one column

    cdef int sketch(self) except -1 nogil
    cdef int start(self, int32_t* labels) except -1 nogil
    cdef int rescue(self, double beyond) except -1 nogil
    cdef bint called_off(self) noexcept nogil


cdef Search search_for(Lloyd lloyd, int k, Effort effort, object known)
