cimport cython
from libc.stdint cimport int32_t

from ..assign.float32_screen cimport Float32Screen
from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from .weighted_sampler cimport Sampler


@cython.final
cdef class KMeansPlusPlus:
    cdef Context context
    cdef const Rows* rows
    cdef Centers centers
    cdef Centers trials  # the candidates for the next center
    cdef Float32Screen screen  # of the trials
    cdef Sampler sampler  # each row's mass is its raw distance to the nearest center so far
    cdef int32_t* owner  # that center
    cdef double* reach  # a row with no more mass than its owner's reach cannot be nearer to any trial
    cdef int center, winner  # the center that is being chosen, and the trial that becomes it
    cdef double* savings  # for each chunk and trial, what that trial would take off the chunk's cost
    cdef int32_t* improved  # the rows that some trial would win, with a bit for each such trial, in a list for each chunk
    cdef int* n_improved  # the length of each chunk's list, which starts at the index of the chunk's first row
    cdef double** scratch

    cdef int seed(self, int32_t* owner) except -1 nogil


cdef KMeansPlusPlus new_kmeans_plusplus(Context context, Centers centers)
