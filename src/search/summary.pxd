from libc.stdint cimport int64_t

from ..lloyd.sweep cimport Sweep
from .effort cimport Effort
from .local_search cimport LocalSearch


cdef LocalSearch new_summary_search(Sweep whole, Effort effort)
cdef int search_summary(LocalSearch local, LocalSearch summary, int64_t input_rows) except -1 nogil
