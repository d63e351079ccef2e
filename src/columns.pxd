from .arena cimport Memory
from .rows cimport Rows


# Of each column, over the rows of positive weight.
cdef struct Columns:
    double* low
    double* high
    double* mean  # weighted, and less `low`. This and the next are set only if asked for
    double* deviation  # the weighted standard deviation of the population


cdef int describe_columns(Rows rows, Columns* columns, bint deviations, Memory* memory) except -1 nogil
cdef void find_divisors(Rows rows, const Columns* columns, bint by_range, double* divisors) noexcept nogil
