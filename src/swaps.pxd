cimport cython

from .centers cimport Centers
from .lloyd cimport Lloyd
from .mergers cimport Mergers
from .ordering cimport Entry
from .splits cimport Splitter


@cython.final
@cython.no_gc
cdef class Swapper:
    cdef Lloyd lloyd
    cdef Centers centers
    cdef Splitter splitter
    cdef Mergers mergers
    cdef double* kept  # the centers of the best solution so far, which the splits and the mergers describe
    cdef double promise  # what the last swaps should take off the inertia, before any descent
    cdef Entry* order
    cdef char* roles

    cdef int allocate(self) except -1 nogil
    cdef void keep(self) noexcept nogil
    cdef void restore(self) noexcept nogil
    cdef void put(self, int center, const double* point) noexcept nogil
    cdef int study(self) except -1 nogil
    cdef int found_far(self) except -1 nogil
    cdef int relocate(self) except -1 nogil
    cdef int jiggle(self) except -1 nogil
    cdef int swap(self, int most, double noise, bint sure) except -1 nogil


cdef Swapper swapper_for(Lloyd lloyd, int k)
