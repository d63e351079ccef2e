from libc.stdint cimport int32_t, int64_t, uint64_t

from .arena cimport Memory
from .update cimport Updater


# When to stop although centers still move. A limit of 0 is off.
cdef struct Stopping:
    double shift  # the sum of the centers' squared moves
    double share  # what an update gains, over the inertia
    double typical  # the last estimate of a row's squared length; 0 before the first
    uint64_t* seen  # a hash of the centers after each iteration, where the algorithm can cycle
    int64_t room


cdef bint close_enough(Stopping* stopping, Updater updater, const int32_t* labels) noexcept nogil
cdef int has_cycled(Stopping* stopping, Updater updater, int64_t iteration, Memory* memory) except -1 nogil


cdef inline bint can_cycle(Updater updater) noexcept nogil:
    """Means under Manhattan distance need not settle."""
    return updater.centers.rows.metric.manhattan and not updater.centers.rows.metric.median
