cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t

from .centers cimport Centers
from .frame cimport Frame
from .kernels cimport km_group


@cython.final
@cython.no_gc
cdef class Panels:
    cdef Centers centers
    cdef const Frame* frame
    cdef int count  # of groups
    cdef int size  # slots in a group
    cdef int octets
    cdef km_group* groups
    cdef int32_t* order  # the center in each slot
    cdef int32_t* group_of
    cdef float* error  # of each slot
    cdef float* drift  # the largest in each group, in packed units
    cdef float* center_drift
    cdef bint regrouped
    cdef float** scratch

    cdef int allocate(self, const Frame* frame, int most_groups) except -1 nogil
    cdef int regroup(self, bint nearby) except -1 nogil
    cdef int refresh(self) except -1 nogil


cdef inline int64_t code_stride(int64_t d) noexcept nogil:
    return (d + 15) // 16 * 16
