cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from .exact_sums cimport ExactSums


# The `count` rows that have changed cluster. Row start + row[i] has left cluster left[i] and joined cluster joined[i].
cdef struct Moves:
    const Rows* rows
    int64_t start
    int count
    int32_t* row
    int32_t* left  # negative if the row had no cluster
    int32_t* joined


cdef struct ClusterCounts:
    int64_t rows
    int64_t members  # rows of positive weight
    int64_t arrivals  # members that have joined since the last `merge`
    bint stale  # the center may not be the members' mean or median. The next update moves it, and clears this flag


@cython.final
cdef class ClusterStats:
    cdef Context context
    cdef const Rows* rows
    cdef int k
    cdef ClusterCounts* counts
    cdef ClusterCounts** thread_counts  # each thread's changes since the last `merge`; thread 0 changes `counts` itself
    cdef ExactSums sums  # not allocated if centers are medians
    cdef ExactSums weights  # not allocated if the rows have no weights
    cdef int n_empty  # the number of clusters without a member

    cdef int allocate(self) except -1 nogil
    cdef int clear(self) except -1 nogil
    cdef void record(self, int thread, Moves moves) noexcept nogil
    cdef int record_labels(self, int32_t* known, const int32_t* labels) except -1 nogil
    cdef int64_t merge(self) noexcept nogil
    cdef bint move_center(self, Centers centers, int cluster, double* value) noexcept nogil
    cdef double weight(self, int cluster) noexcept nogil
    cdef bint mean(self, int cluster, double* point) noexcept nogil


cdef ClusterStats new_cluster_stats(Context context, const Rows* rows, int k)


cdef inline Moves list_moves(Context context, const Rows* rows, int64_t start, int count, const int32_t* labels,
                             int32_t* lists, int64_t pitch) noexcept nogil:
    """Finds which of `count` labels have changed.

    `lists` has room for three lists that are `pitch` apart. The first comes in with the old labels. The kernel may write a
    whole vector past the end of each list.
    """
    cdef Moves moves = Moves(rows, start, 0, row=lists + pitch, left=lists, joined=lists + 2 * pitch)
    moves.count = context.kernels.list_changes(lists, labels, count, moves.row, moves.left, moves.joined)
    return moves
