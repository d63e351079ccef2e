from libc.stdint cimport int64_t

from ..data.rows cimport Rows
from ..runtime.context cimport Context
from .effort cimport Effort
from .local_search cimport LocalSearch


cdef LocalSearch new_summary_search(Context context, const Rows* rows, int k, Effort effort)
cdef int search_summary(LocalSearch local, LocalSearch summary, int64_t input_rows) except -1 nogil
