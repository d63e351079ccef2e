cimport cython
from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .offers cimport Offers
from .tally cimport Tally


# Nodes 0 to k - 1 are the clusters. Node k stands for the room that the limits leave.
cdef struct Node:
    int64_t quota  # the rows that a cluster is meant to have, within its limits
    double distance  # from a node with an excess
    double step  # the cost of the last move on that way


@cython.final
@cython.no_gc
cdef class Transport:
    cdef Centers centers
    cdef Tally tally
    cdef Offers offers
    cdef object limits
    cdef const int64_t* least  # rows in each cluster
    cdef const int64_t* most
    cdef bint alike  # all clusters have the same limits
    cdef bint loose  # the limits let some cluster be a single row
    cdef int32_t* labels  # those that the tally knows
    cdef Node* nodes
    cdef double* prices
    cdef int64_t surplus  # of the quotas over the rows

    # Dijkstra's algorithm. For a settled node, the first two are infinite.
    cdef double* open_prices
    cdef double* tentative
    cdef int64_t* previous
    cdef int32_t* settled  # in order

    cdef int allocate(self) except -1 nogil
    cdef int match_sizes(self) except -1 nogil
    cdef void restart(self, int32_t* labels) noexcept nogil
    cdef int sweep(self) except -1 nogil


cdef Transport transport_for(Centers centers, Tally tally, object limits)
