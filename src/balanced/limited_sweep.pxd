from libc.stdint cimport int32_t, int64_t

from ..assign.priced_screen cimport PricedScreen
from ..data.centers cimport Centers
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context
from .limits cimport Limits
from .transport cimport WarmStart, Problem


cdef class SizeLimitedSweep(Sweep):
    cdef PricedScreen screen
    cdef object limits_array  # keeps the memory of `limits` alive
    cdef Limits limits  # for all rows
    cdef Problem present  # all rows, or a sample
    cdef WarmStart warm
    cdef bint has_prices

    cdef int use_rows(self, int64_t count) except -1 nogil
    cdef void adopt_prices(self, const double* prices) noexcept nogil
    cdef void export_prices(self, double* out) noexcept nogil
    cdef int match_sizes(self, Sweep unlimited, int32_t* labels) except -1 nogil


cdef SizeLimitedSweep new_size_limited_sweep(Context context, Centers centers, const int64_t[:, ::1] limits)
