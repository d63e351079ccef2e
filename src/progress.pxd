from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers


cdef int report(object listener, const char* phase, int64_t iteration, int64_t moved, Centers centers,
                const int32_t* labels) except -1 nogil
cdef int tell(object listener, const char* phase, int64_t iteration, double inertia, int64_t moved,
              Centers centers) except -1 with gil
