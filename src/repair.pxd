from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers


cdef int find_donors(Centers centers, const int32_t* labels, int64_t* members, int64_t* donor) except -1 nogil
