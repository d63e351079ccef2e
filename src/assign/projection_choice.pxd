from libc.stdint cimport int32_t

from ..data.centers cimport Centers
from .centering cimport Centering
from .projection cimport Projection


cdef int choose_width(Centers centers, const Centering* centering, const Projection* projection, const int32_t* order,
                      int group_size) except -1 nogil
