from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context


cdef int find_donors(Context context, const Rows* rows, Centers centers, const int32_t* labels, int64_t* members,
                     int64_t* donor) except -1 nogil
