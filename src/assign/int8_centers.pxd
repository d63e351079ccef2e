cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_STAMPS, km_group
from .centering cimport Centering
from .projection cimport Projection


# `replace_far_centers` derives these two shares of a far center's length.
cdef extern from *:
    const float STAND_IN_REACH "0.4f"  # the stand-in gives a lower bound only for rows that are no longer than this
    const float STAND_IN_LENGTH "0.447f"  # how far from the origin the stand-in seems: just under the square root of 0.2


# What is known of the center in one slot of a group. Lengths are in packed units.
cdef struct Slot:
    float scales[2]  # in the coarse layer, and in the fine one
    float norms[2]
    float errors[2]
    float length  # a lower bound on its distance from the origin
    float moved[KM_STAMPS]  # for each stamp, an upper bound on its distance from where it was in that sweep
    float history_error[KM_STAMPS]  # how far the rounding to float32 moved each of its positions in `history`


@cython.final
cdef class Int8Centers:
    cdef Context context
    cdef Centers centers
    cdef const Centering* centering
    cdef int n_groups
    cdef int group_size  # in slots
    cdef int octets  # d / 8, rounded up
    cdef km_group* groups
    cdef Slot* slots
    cdef int32_t* order  # the center in each slot
    cdef int32_t* group_of  # the group of each center
    cdef float* drift  # of each center, in packed units
    cdef float* history  # for each slot and stamp, where the center was; NULL if that would take too much memory
    cdef int64_t sweeps  # since the groups were made
    cdef float** scratch
    cdef bint may_project
    cdef Projection projection
    cdef bint new_sweep, new_centering  # whether the present refresh begins a sweep, and whether it changes the centering
    cdef float min_far_length  # of the centers that have stand-ins; infinite if none has

    cdef int allocate(self, int max_groups, bint keeps_bounds, bint may_project) except -1 nogil
    cdef int form_groups(self, bint keeps_bounds, const Centering* centering) except -1 nogil
    cdef int refresh(self, const Centering* centering, bint new_sweep) except -1 nogil
