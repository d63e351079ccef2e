from ..lloyd.lloyd cimport Lloyd
from ..lloyd.sweep cimport Sweep
from .effort cimport Effort
from .local_search cimport LocalSearch


cdef Lloyd new_doubled_lloyd(Sweep whole, Effort effort)
cdef int breathe(LocalSearch search, Lloyd doubled) except -1 nogil
