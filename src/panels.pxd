cimport cython
from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .frame cimport Frame
from .kernels cimport KM_STAMPS, km_group


# What is known of the center in one slot. Lengths are in packed units.
cdef struct Slot:
    float errors[2]  # after the coarse layer, and after the fine one
    float way[KM_STAMPS]  # at least the distance from where it was at each stamp
    float slip[KM_STAMPS]  # the rounding in `trail`


@cython.final
@cython.no_gc
cdef class Panels:
    cdef Centers centers
    cdef const Frame* frame
    cdef int count  # of groups
    cdef int size  # slots in a group
    cdef int octets
    cdef km_group* groups
    cdef Slot* slots
    cdef int32_t* order  # the center in each slot
    cdef int32_t* group_of
    cdef float* center_drift  # in packed units
    cdef float* trail  # for each slot and stamp, the center in float32; NULL if that would take too much memory
    cdef int64_t sweeps  # since the groups were made
    cdef float** scratch

    cdef int allocate(self, const Frame* frame, int most_groups, bint repeated) except -1 nogil
    cdef int regroup(self, bint nearby) except -1 nogil
    cdef int refresh(self) except -1 nogil


cdef inline int64_t code_stride(int64_t d) noexcept nogil:
    return (d + 15) // 16 * 16
