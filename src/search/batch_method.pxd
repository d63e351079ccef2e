from libc.stdint cimport int32_t, int64_t

from ..data.costs cimport Costs
from .search cimport Search


cdef int place_by_batches(Search search, int32_t* labels, double* prices) except -1 nogil
cdef int64_t exact_iterations(Search search) noexcept nogil
cdef int leave_batches(Search search, int32_t* labels, Costs* costs) except -1 nogil
