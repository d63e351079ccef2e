from ..data.costs cimport Costs
from ..lloyd.lloyd cimport Lloyd
from .local_search cimport LocalSearch


cdef int separate_groups(LocalSearch search, Lloyd doubled, Costs costs) except -1 nogil
