from libc.stdint cimport int32_t

from ..data.centers cimport Centers
from .options cimport Placement


cdef int spend_margins(Centers centers, Placement* placement, const int32_t* before, const double* prices,
                       const double* rises) except -1 nogil
