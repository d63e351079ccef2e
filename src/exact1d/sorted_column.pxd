from libc.stdint cimport int64_t

from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context


# One column's distinct values of positive weight, ascending. Values and weights are scaled so that costs stay in range.
cdef struct SortedColumn:
    double* values
    double* weights
    int64_t count
    double factor  # the power of two that the values have been multiplied by


cdef int sort_column(Context context, const Rows* rows, SortedColumn* column, Memory* memory) except -1 nogil
