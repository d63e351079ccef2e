from libc.stdint cimport int32_t

from ..data.centers cimport Centers
from ..runtime.context cimport Context


cdef int order_by_place(Context context, Centers centers, int size, int32_t* order) except -1 nogil
cdef int order_by_length(Context context, Centers centers, const double* origin, int32_t* order) except -1 nogil
