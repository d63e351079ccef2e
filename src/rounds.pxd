cimport cython
from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .lloyd cimport Lloyd, Pace
from .plusplus cimport PlusPlus
from .swaps cimport Swapper


# ckmeans/_effort.py has the values and their meanings.
cdef struct Effort:
    int64_t least_per_center
    int64_t most_per_center
    int64_t most_rows
    double rounds
    double small_rounds
    double free_gain
    int64_t final_rounds
    int64_t patience
    int64_t rival_centers
    double hartigan_work
    Pace descent
    Pace shake
    Pace limited
    Pace finish


@cython.final
@cython.no_gc
cdef class Rounds:
    cdef Effort effort
    cdef Lloyd lloyd
    cdef Centers centers
    cdef Swapper swapper
    cdef PlusPlus plusplus  # a second start, or None
    cdef object listener
    cdef double share  # the weight that a row stands for
    cdef int64_t reports
    cdef bint called_off

    cdef int begin(self, int32_t* labels) except -1 nogil
    cdef int seed(self, int32_t* labels) except -1 nogil
    cdef int improve(self, int64_t rounds, int most) except -1 nogil
    cdef int polish(self, bint settle) except -1 nogil


cdef Rounds rounds_for(Lloyd lloyd, int k, Effort effort)
