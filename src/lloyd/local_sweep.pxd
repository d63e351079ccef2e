from libc.stdint cimport int64_t

from ..assign.assigner cimport Assigner
from ..data.centers cimport Centers
from ..runtime.context cimport Context
from .sweep cimport Sweep


cdef class LocalSweep(Sweep):
    cdef Assigner assigner


cdef LocalSweep new_local_sweep(Context context, Centers centers, int64_t expected_sweeps)
