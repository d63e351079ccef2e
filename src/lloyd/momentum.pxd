from ..runtime.arena cimport Memory
from ..update.updater cimport Updater


cdef struct Momentum:
    void* updater
    double* means  # where the update before the last one put each center
    double* swept  # where each center was at the last sweep
    double share  # the fraction of a center's last step that is added to its position


cdef int allocate_momentum(Momentum* momentum, Updater updater, Memory* memory) except -1 nogil
cdef int extrapolate(Momentum* momentum, Updater updater, double share) except -1 nogil
