from libc.stdint cimport int32_t

from ..assign.priced_screen cimport PricedScreen


cdef int fill_routes(PricedScreen screen, const double* prices, int32_t* labels) except -1 nogil
