from ..runtime.arena cimport Memory
from ..update.updater cimport Updater


cdef struct Momentum:
    void* updater
    double* points  # two for each center: where the update before the last one put it, and where the last sweep saw it
    double share  # the fraction of a center's last step that is added to its position


cdef int allocate_momentum(Momentum* momentum, Updater updater, Memory* memory) except -1 nogil
cdef int extrapolate(Momentum* momentum, Updater updater, double share) except -1 nogil
