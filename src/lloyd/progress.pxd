from libc.stdint cimport int64_t

from ..data.centers cimport Centers


cdef int report(object listener, const char* phase, int64_t iteration, double inertia, int64_t moved,
                Centers centers) except -1 with gil
