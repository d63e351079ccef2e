from libc.stdint cimport int32_t

from ..data.costs cimport Costs
from .search cimport Search


cdef int search_locally(Search search, int32_t* labels, Costs* costs) except -1 nogil
