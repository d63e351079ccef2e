cimport cython
from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .ordering cimport Entry
from .rows cimport Rows


# The rows of one cluster that would be cheapest to move to one other: all below `limit`, and some that have since left.
cdef struct Queue:
    Entry* heap
    int32_t size, room
    double limit


@cython.final
@cython.no_gc
cdef class Offers:
    cdef Rows rows
    cdef Centers centers
    cdef int32_t* labels
    cdef int64_t* sizes
    cdef int64_t width  # of a list with a value for each cluster: padded, and at least one longer
    cdef double* cheapest  # from each cluster to each: at most what the cheapest move adds to the cost
    cdef Queue* queues
    cdef Entry* firsts  # each queue's first heap
    cdef int32_t* heads  # of each cluster's linked list of rows
    cdef int32_t* after
    cdef int32_t* before
    cdef double* columns  # the centers, transposed
    cdef double** scratch
    cdef Entry* candidates
    cdef const double* prices
    cdef bint unmeasurable

    cdef int allocate(self) except -1 nogil
    cdef int open(self, const double* prices) except -1 nogil
    cdef int confirm(self, int source, int target) except -1 nogil
    cdef int move(self, int32_t row, int target) except -1 nogil


cdef inline int32_t best_offer(Offers offers, int source, int target) noexcept nogil:
    """The row, once `confirm` has been called."""
    return offers.queues[<int64_t>source * offers.centers.k + target].heap[0].index
