from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .rows cimport Rows


cdef Rows sample_for(Rows rows, int64_t size, bint weighted)
cdef Rows points_for(Rows rows, int64_t size)
cdef int fill_points(Rows sample, Rows rows, const double* points, const double* weights, int64_t count) except -1 nogil
cdef double draw_sample(Rows sample, Rows rows) except -1 nogil
cdef int draw_costly_sample(Rows sample, Centers centers, const int32_t* labels) except -1 nogil
