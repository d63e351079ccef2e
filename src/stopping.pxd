from libc.stdint cimport int32_t, int64_t, uint64_t

from .update cimport Updater


# When to stop although centers still move. A limit of 0 is off.
cdef struct Stopping:
    double shift  # the sum of the centers' squared moves
    double share  # what an update gains, over the inertia
    uint64_t* seen  # a hash of the centers after each iteration, where the algorithm can cycle
    int64_t room


cdef bint close_enough(const Stopping* stopping, Updater updater, const int32_t* labels) noexcept nogil
cdef int has_cycled(Stopping* stopping, Updater updater, int64_t iteration) except -1 nogil
