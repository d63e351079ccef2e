from libc.stdint cimport int32_t, int64_t

from ..runtime.context cimport Context
from ..runtime.kernels cimport km_batch
from .rows cimport Rows


cdef int reserve_batches(Context context, const Rows* rows) except -1 nogil
cdef km_batch* fetch(Context context, const Rows* rows, int thread, int64_t start, const int32_t* picks,
                     int64_t count) noexcept nogil
cdef km_batch* fetch_columns(Context context, const Rows* rows, int thread, int64_t start, const int32_t* picks,
                             int64_t wanted, int64_t column, int64_t columns) noexcept nogil
cdef bint read_row(Context context, const Rows* rows, int thread, int64_t row, double* point) noexcept nogil
