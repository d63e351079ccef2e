from libc.stdint cimport int32_t

from ..data.rows cimport Rows
from ..lloyd.sweep cimport Sweep


cdef bint has_short_rows(const Rows* rows) noexcept nogil
cdef int seed_by_hartigan(Sweep sweep, int tries, int32_t* labels) except -1 nogil
