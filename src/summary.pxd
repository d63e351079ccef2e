from libc.stdint cimport int64_t

from .rounds cimport Effort, Rounds
from .rows cimport Rows


cdef Rounds summary_for(Rows rows, int k, Effort effort)
cdef int search_summary(Rounds rounds, Rounds summary, int64_t input_rows) except -1 nogil
