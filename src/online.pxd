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
    cdef Assigner assigner  # labels large batches; None if there are none
    cdef int64_t batch_size
    cdef double decay  # what is left of every count after one more row
    cdef int unfounded  # the last centers, which wait for a row unlike all before it
    cdef int64_t work  # since the last look for Ctrl-C
    cdef double* counts
    cdef double* lengths  # cosine: of each running mean, whose direction is the center
    cdef double* columns  # the centers, transposed for the referee
    cdef double* raw
    cdef double* points  # a batch of rows, and one more point
    cdef int32_t* chosen  # a batch's labels

    cdef int allocate(self, double* counts, double* lengths) except -1 nogil
    cdef int64_t learn(self, int32_t* labels) except -1 nogil
    cdef int32_t closest(self, double* point) except -1 nogil
    cdef void absorb(self, int32_t center, const double* point, double weight) noexcept nogil
    cdef void park_unfounded(self) noexcept nogil


cdef Online online_for(Centers centers, int k, int64_t batch_size, double decay)
