cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..runtime.heap cimport Entry


# The rows of one cluster that are cheapest to move to one other cluster. The heap has all whose move costs less than
# `limit`, and may have some that have since left the cluster.
cdef struct MoveQueue:
    Entry* heap
    int32_t size, capacity
    double limit
    Entry first  # the heap starts out here, with room for one entry


@cython.final
cdef class MoveQueues:
    cdef Context context
    cdef const Rows* rows
    cdef Centers centers
    cdef int32_t* labels
    cdef int64_t* sizes
    cdef int64_t width  # the padded length of a list with a value for each cluster and for the slack node
    cdef double* cheapest  # from each cluster to each: a lower bound on what the cheapest move adds to the cost
    cdef MoveQueue* queues  # k by k, from each cluster to each
    cdef int32_t* heads  # of each cluster's linked list of rows
    cdef int32_t* after  # each row's neighbors in that list, or -1
    cdef int32_t* before
    cdef double* columns  # the centers, transposed
    cdef double** scratch
    cdef Entry* candidates  # scratch for `refill`
    cdef const double* prices
    cdef bint nonfinite

    cdef int allocate(self) except -1 nogil
    cdef int open(self, const double* prices) except -1 nogil
    cdef int confirm(self, int source, int target) except -1 nogil
    cdef int move(self, int32_t row, int target) except -1 nogil


cdef inline int32_t cheapest_row(MoveQueues moves, int source, int target) noexcept nogil:
    """The row that is cheapest to move. Call `confirm` first."""
    return moves.queues[<int64_t>source * moves.centers.k + target].heap[0].index
