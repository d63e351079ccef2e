from libc.stdint cimport int32_t

from .assign cimport Assigner


cdef int fill_nearest(Assigner assigner, int n, int32_t* labels, void* distances, bint float32) except -1 nogil
