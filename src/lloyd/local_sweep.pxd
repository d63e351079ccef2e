from libc.stdint cimport int32_t, int64_t

from ..assign.assigner cimport Assigner
from ..data.centers cimport Centers
from ..runtime.context cimport Context
from .sweep cimport Sweep


cdef class LocalSweep(Sweep):
    cdef Assigner assigner

    cdef int allocate(self) except -1 nogil
    cdef int start(self, int32_t* labels) except -1 nogil
    cdef int64_t assign(self) except -1 nogil
    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil
    cdef void regroup(self) noexcept nogil


cdef LocalSweep new_local_sweep(Context context, Centers centers, int64_t expected_sweeps)
