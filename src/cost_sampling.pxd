from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers


cdef int64_t draw_by_cost(Centers centers, const int32_t* labels, int64_t most, int64_t* drawn,
                          double* weights) except -1 nogil
