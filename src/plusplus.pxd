from libc.stdint cimport int32_t

from .centers cimport Centers


cdef int seed_plusplus(Centers centers, int32_t* owner) except -1 nogil
