cimport cython
from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .frame cimport Frame
from .kernels cimport KM_STAMPS, km_group


# What is known of the center in one slot. Lengths are in packed units.
cdef struct Slot:
    float scales[2]  # as the coarse layer has it, and the fine one
    float norms[2]
    float errors[2]
    float length  # at most its distance from the origin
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
    cdef bint frame_changes  # between refreshes, so all centers are quantised in each
    cdef bint following  # this refresh begins a new stamp
    cdef float far  # the least length of a center that has a stand-in; infinite if none has

    cdef int allocate(self, const Frame* frame, int most_groups, bint repeated) except -1 nogil
    cdef int regroup(self, bint nearby) except -1 nogil
    cdef int refresh(self, bint new_sweep) except -1 nogil


cdef inline float stand_in_reach(float length) noexcept nogil:
    """A far center's stand-in bounds its distance only for rows up to this long."""
    return <float>0.4 * length


cdef inline float stand_in_length(float length) noexcept nogil:
    """And it seems this far from the origin, which is just under the square root of 0.2 times its length."""
    return <float>0.447 * length


cdef inline int64_t code_stride(int64_t d) noexcept nogil:
    return (d + 15) // 16 * 16
