from libc.stdint cimport int64_t

from .run cimport Run
from .segments cimport Piece, Segments


# Neighbouring places for a cut, taken as one. Cells are listed in the direction of travel, up or down the line.
cdef struct Cell:
    int64_t entry, exit  # the first place and the last; the values between them count for nothing
    Piece onward  # the values from this exit to the next


# For each of some cells, the least cost of reaching it with a given number of clusters.
cdef struct Layer:
    int64_t first, end
    double* costs  # from `first` on


cdef int next_layer(Run run, const Segments* segments, const Cell* cells, const Layer* before, Layer* layer,
                    double limit) except -1 nogil
cdef int64_t best_step(Run run, const Segments* segments, const Cell* cells, const Layer* before,
                       int64_t target) except -1 nogil
