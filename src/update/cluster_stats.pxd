cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from .exact_sums cimport ExactSums


# Rows that have changed cluster. They are counted from row `start` of `rows`.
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
    bint stale  # the center may not be the middle of the members. The next update moves it, and clears this


@cython.final
cdef class ClusterStats:
    cdef Context context
    cdef const Rows* rows
    cdef int k
    cdef ClusterCounts* counts
    cdef ClusterCounts** thread_counts  # each thread's changes; the first is `counts` itself
    cdef ExactSums sums  # not allocated if centers are medians
    cdef ExactSums weights  # not allocated if the rows have no weights
    cdef int n_empty  # clusters without a member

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
    """Finds which of `count` labels have changed. `lists` holds three lists, `pitch` apart, the first with the old labels."""
    cdef Moves moves = Moves(rows, start, 0, row=lists + pitch, left=lists, joined=lists + 2 * pitch)
    moves.count = context.kernels.list_changes(lists, labels, count, moves.row, moves.left, moves.joined)
    return moves
