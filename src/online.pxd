cimport cython
from libc.stdint cimport int32_t, int64_t

from .assign cimport Assigner
from .centers cimport Centers
from .rows cimport Rows


@cython.final
@cython.no_gc
cdef class Online:
    cdef Rows rows
    cdef Centers centers
    cdef Assigner assigner  # labels a stretch of rows ahead of their turn; None if there are too few
    cdef int64_t batch_size
    cdef int64_t stretch  # the most rows that are labelled at once
    cdef double decay  # what is left of every count after one more row
    cdef int unfounded  # the last centers, which wait for a row unlike all before it
    cdef double* counts
    cdef double* lengths  # cosine: of each running mean, whose direction is the center
    cdef int32_t* ahead  # a stretch's labels
    cdef double* before  # where the centers were when they were given
    cdef double fastest  # the largest raw distance that any has been from there
    cdef float needed  # the margin that a row must have had to be sure of its label now
    cdef int64_t doubts  # rows of this stretch whose label may have been overtaken
    cdef bint all_ahead  # the last stretch was all rows
    cdef double* points  # a batch of rows, and one more point
    cdef double nearest_raw
    cdef int64_t work  # since the last look for Ctrl-C

    cdef int allocate(self, double* counts, double* lengths) except -1 nogil
    cdef int64_t learn(self, int32_t* labels) except -1 nogil
    cdef int relabel(self, int32_t* labels) except -1 nogil
    cdef double absorb(self, int32_t center, const double* point, double weight, double* since) noexcept nogil


cdef Online online_for(Centers centers, int k, int64_t batch_size, double decay)
