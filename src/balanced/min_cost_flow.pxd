from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context
from .move_queues cimport MoveQueues


# Nodes 0 to k - 1 are the clusters. Node k is the slack node: flow through it changes quotas within their limits.
cdef struct FlowNode:
    int64_t quota  # the rows that a cluster is meant to have
    double distance  # along the shortest path from a node with too many rows
    double step  # the cost of the last move on that path


cdef class SizeLimitedSweep(Sweep):
    cdef MoveQueues moves
    cdef object limits  # keeps the array of the next two alive
    cdef const int64_t* min_sizes
    cdef const int64_t* max_sizes
    cdef FlowNode* nodes
    cdef double* prices
    cdef int64_t surplus  # the sum of the quotas, less the number of rows

    # The state of Dijkstra's algorithm. `open_prices` and `tentative` are infinite for a node that has been settled.
    cdef double* open_prices
    cdef double* tentative  # the shortest distance found so far
    cdef int64_t* previous  # the node before each on its path, or -1 at a path's start
    cdef int32_t* settled  # in the order in which they were settled

    cdef int match_sizes(self, Sweep unlimited, int32_t* labels) except -1 nogil


cdef SizeLimitedSweep new_size_limited_sweep(Context context, Centers centers, const int64_t[:, ::1] limits)
