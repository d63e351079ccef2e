from libc.stdint cimport int32_t, int64_t

from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from .dataset cimport Dataset
from .rows cimport Rows


ctypedef fused RowNumber:
    int32_t
    int64_t


cdef Dataset new_sample(const Rows* rows, int64_t size, bint float64)
cdef int copy_into_sample(Context context, const Rows* rows, const int64_t* drawn, int64_t count, const double* weights,
                          Dataset sample, Memory* memory) except -1 nogil
cdef double draw_by_weight(Context context, const Rows* rows, int64_t count, int64_t* drawn) except -1 nogil
cdef int random_order(Context context, int64_t n, RowNumber* order) except -1 nogil
