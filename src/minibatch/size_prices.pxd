from libc.stdint cimport int32_t

from ..runtime.kernels cimport km_choice


# Size limits that are the same for all clusters, as multiples of the mean size.
cdef struct SizeBand:
    double least, most


cdef struct SizePrices:
    SizeBand band
    double* prices  # NULL until the search follows the limits
    double* scales  # for each cluster: a small rise in its price, over the share of its rows that this drives out


cdef void adjust_price(SizePrices* limits, int c, const km_choice* outcomes, const int32_t* members, int count,
                       double expected, double step) noexcept nogil
