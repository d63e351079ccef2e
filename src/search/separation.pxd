from ..data.costs cimport Costs
from .local_search cimport LocalSearch


cdef int separate_groups(LocalSearch search, Costs costs) except -1 nogil
