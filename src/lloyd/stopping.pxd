from libc.stdint cimport uint64_t

from ..data.centers cimport Centers
from .sweep cimport Sweep


# When to stop although the centers still move. A limit of 0 is off, and `max_shift` counts only if `min_gain` is off.
cdef struct Tolerance:
    double max_shift  # of the sum of the centers' squared moves
    double min_gain  # of what an update takes off the inertia, as a share of it
    double typical  # the last estimate of a row's squared distance from its center; 0 before the first


# A linked list with a hash of the centers after each iteration, for the metrics under which Lloyd's algorithm can cycle.
cdef struct Visited:
    uint64_t digest
    Visited* earlier


cdef bint within_tolerance(Tolerance* tolerance, Sweep sweep, const double* shift) noexcept nogil
cdef int has_cycled(Visited** newest, Centers centers) except -1 nogil
