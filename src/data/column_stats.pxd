from libc.stdint cimport int64_t

from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from .rows cimport Rows


# Statistics of each column, over the rows of positive weight.
cdef struct ColumnStats:
    double* low
    double* high
    double* mean  # the weighted mean minus `low`. This and `deviation` are found only if the caller asks for deviations
    double* deviation  # the weighted standard deviation of the population


cdef int describe_columns(Context context, const Rows* rows, ColumnStats* stats, bint deviations,
                          Memory* memory) except -1 nogil
cdef void find_divisors(const ColumnStats* stats, int64_t d, bint float32, bint by_range, double* divisors) noexcept nogil


cdef inline ColumnStats column_stats_in(double* values, int64_t d) noexcept nogil:
    """Lays the four statistics out as the rows of a 4 by d array."""
    return ColumnStats(values, values + d, values + 2 * d, values + 3 * d)
