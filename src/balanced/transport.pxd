from libc.stdint cimport int32_t, int64_t

from ..assign.priced_screen cimport PricedScreen
from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from .limits cimport Limits


# Some rows, and the limits that hold for them.
cdef struct Problem:
    Rows rows
    Limits limits


# What one solution leaves for the next.
cdef struct WarmStart:
    double* prices  # of the clusters, and then of the flow's slack node
    double reach  # for the first placement


cdef int solve(PricedScreen screen, WarmStart* warm, const Problem* problem, const int32_t* last,
               int32_t* labels) except -1 nogil
cdef int start_prices(PricedScreen screen, WarmStart* warm, const Problem* problem) except -1 nogil
cdef int draw_problem(const Problem* whole, int64_t k, int64_t size, Problem* sample, Memory* memory) except -1 nogil
