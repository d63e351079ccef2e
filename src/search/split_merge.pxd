cimport cython

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context
from ..runtime.heap cimport Entry
from ..seeding.two_means cimport Splitter
from .mergers cimport Mergers


@cython.final
cdef class Swapper:
    cdef Context context
    cdef Sweep sweep
    cdef const Rows* rows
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
    cdef int relocate(self) except -1 nogil
    cdef int relocate_to_outlier(self) except -1 nogil
    cdef int jiggle(self) except -1 nogil
    cdef int swap(self, int max_swaps, double noise, bint sure) except -1 nogil


cdef Swapper new_swapper(Sweep sweep)
