from libc.stdint cimport int64_t

from ..runtime.context cimport Context
from .segment_cost cimport Moments, Segments


# Neighboring positions for a cut, which a coarse table treats as one. Cells are listed in the direction in which the
# table is filled, which is up or down the column.
cdef struct CutCell:
    int64_t entry, exit  # its first and its last position; the values between them are left out of all costs
    Moments onward  # of the values from this cell's exit to the next cell's


# One row of the table, for a given number of clusters: the lowest cost of all values before a cut in each of some cells.
cdef struct Layer:
    int64_t first, end
    double* costs  # from `first` on


# What a layer is computed from.
cdef struct LayerStep:
    const Segments* segments
    const CutCell* cells
    const Layer* before  # has one cluster fewer


cdef int next_layer(Context context, LayerStep step, Layer* layer, double limit) except -1 nogil
cdef int64_t best_step(Context context, LayerStep step, int64_t target) except -1 nogil
