cimport cython
from libc.stdint cimport int32_t

from .assign cimport Assigner
from .centers cimport Centers
from .lloyd cimport Lloyd
from .ordering cimport Entry
from .splits cimport Splitter


@cython.final
@cython.no_gc
cdef class Swapper:
    cdef Lloyd lloyd
    cdef Centers centers
    cdef Splitter splitter
    cdef Assigner ranker  # finds a few nearest centers
    cdef double* kept  # the centers of the best solution so far, which all below describes
    cdef double* weights  # as `ward` takes them
    cdef int32_t* neighbors  # each center's nearest, itself among them
    cdef double* gaps  # the raw distances to them
    cdef int32_t* partner  # the neighbour with which a cluster merges most cheaply
    cdef double* costs  # of that merger
    cdef double promise  # what the last swaps should take off the inertia, before any descent
    cdef Entry* order
    cdef char* roles

    cdef int allocate(self) except -1 nogil
    cdef void keep(self) noexcept nogil
    cdef void restore(self) noexcept nogil
    cdef int study(self) except -1 nogil
    cdef int relocate(self) except -1 nogil
    cdef int jiggle(self) except -1 nogil
    cdef double price_mergers(self) except -1 nogil
    cdef int swap(self, int most, double noise, bint sure) except -1 nogil


cdef Swapper swapper_for(Lloyd lloyd, int k)
