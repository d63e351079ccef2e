from libc.stdint cimport int64_t

from .centers cimport Centers
from .rows cimport Rows
from .tally cimport Tally


# What fixes the grid of the exact sums.
cdef struct Extent:
    int64_t rows
    double largest, finest
    double heaviest, lightest  # the same two for the weights


cdef Extent extent_of(Rows rows) noexcept nogil
cdef void span_whole(Rows rows, Extent whole) noexcept nogil
cdef tuple export_tally(Tally tally)
cdef int sweep_remotely(object remote, Centers centers, Tally tally) except -1 with gil
cdef int fetch_farthest(object remote, Centers centers) except -1 with gil
