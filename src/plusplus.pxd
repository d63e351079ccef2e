cimport cython
from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .frame cimport Frame
from .lottery cimport Lottery
from .rows cimport Rows
from .tile_screen cimport TileScreen


@cython.final
@cython.no_gc
cdef class PlusPlus:
    cdef Rows rows
    cdef Centers centers
    cdef Centers trials
    cdef TileScreen screen  # of the trials; None for short rows
    cdef Frame frame
    cdef Lottery lottery  # each row's mass is its raw distance to the nearest center so far
    cdef int32_t* owner  # that center
    cdef double* reach  # a row with no more mass than its owner's reach cannot be nearer to any trial
    cdef int center, winner  # the center being chosen, and the trial that becomes it
    cdef double* savings  # for each chunk and trial
    cdef int32_t* gains  # rows that some trials would win, with a bit for each; a chunk's list starts at its first row
    cdef int* n_gains
    cdef double* scratch
    cdef int64_t scratch_size

    cdef int seed(self, int32_t* owner) except -1 nogil


cdef PlusPlus plusplus_for(Centers centers)
