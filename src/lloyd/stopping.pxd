from libc.stdint cimport int64_t, uint64_t

from ..data.centers cimport Centers
from ..runtime.arena cimport Memory
from .sweep cimport Sweep


# When to stop although the centers still move. A limit of 0 is off.
cdef struct Tolerance:
    double max_shift  # of the sum of the centers' squared moves
    double min_gain  # of what an update takes off the inertia, as a share of it
    double typical  # the last estimate of a row's squared distance from its center; 0 before the first


# A hash of the centers after each iteration, for the metrics under which Lloyd's algorithm can cycle.
cdef struct History:
    uint64_t* hashes
    int64_t capacity


cdef bint within_tolerance(Tolerance* tolerance, Sweep sweep, const double* shift) noexcept nogil
cdef int has_cycled(History* history, Centers centers, int64_t earlier, Memory* memory) except -1 nogil
