from libc.stdint cimport int32_t

from .centers cimport Centers


cdef int group_centers(Centers centers, int size, int32_t* order) except -1 nogil
cdef int order_by_length(Centers centers, double* origin, int32_t* order) except -1 nogil
