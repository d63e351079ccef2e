from libc.stdint cimport int64_t

from .arena cimport Memory
from .rows cimport Rows


# One column's distinct values of positive weight, ascending. Values and weights are scaled so that costs stay in range.
cdef struct Line:
    double* values
    double* weights
    int64_t count
    double gain  # the power of two that the values have been multiplied by


cdef int sort_column(Rows rows, Line* line, Memory* memory) except -1 nogil
