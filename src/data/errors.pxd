from libc.stdint cimport int64_t

from ..runtime.context cimport Context
from .rows cimport Rows


cdef int require_weight(const Rows* rows) except -1 nogil
cdef int require_finite_centers(Context context, const Rows* centers) except -1 nogil
cdef int raise_nonfinite(Context context, const Rows* rows) except -1 nogil
cdef int raise_value_error(const char* message, int64_t number) except -1 with gil
