cimport cython
from libc.stdint cimport int32_t

from .distance cimport Costs
from .lloyd cimport Lloyd
from .rounds cimport Effort, Rounds
from .rows cimport Rows


@cython.final
@cython.no_gc
cdef class Search:
    cdef Effort effort
    cdef Lloyd lloyd  # on all rows
    cdef Rounds whole  # likewise
    cdef Rounds sampled  # on a uniform sample; None if there are too few rows for one to pay
    cdef Rounds resampled  # on a sample by cost, if the uniform one misleads; None with that
    cdef Rounds summary  # on the costliest rows, if there are outliers; None if that does not suit the shape
    cdef Rows known  # the centers of a fit with a smaller k, or None
    cdef double reach  # a cost far above that of any row in the last sample; infinite without one
    cdef double spare  # what the cheapest merger cost there
    cdef bint serves_far_rows  # not under size limits that leave no cluster small
    cdef bint suspect  # there are signs that the uniform sample has misled, so that is worth checking at once
    cdef bint solved  # exactly, for one column

    cdef int sketch(self) except -1 nogil
    cdef int resketch(self, const int32_t* labels) except -1 nogil
    cdef int start(self, int32_t* labels) except -1 nogil
    cdef int was_misled(self, Costs costs) except -1 nogil
    cdef int rescue(self, Costs costs) except -1 nogil
    cdef bint called_off(self) noexcept nogil


cdef Search search_for(Lloyd lloyd, int k, Effort effort, object known)
