from libc.stdint cimport int32_t, int64_t

from ..runtime.context cimport Context
from .centers cimport Centers
from .rows cimport Rows


cdef int64_t draw_by_cost(Context context, const Rows* rows, Centers centers, const int32_t* labels, int64_t max_rows,
                          int64_t* drawn, double* weights) except -1 nogil
