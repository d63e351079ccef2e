from libc.stdint cimport INT32_MAX, int32_t, int64_t

from ..data.reader cimport fetch
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_BATCH, km_batch
from .cluster_stats cimport ClusterStats


cdef int list_members(ClusterStats stats, const int32_t* labels, bint stale_only, int64_t* starts,
                      int64_t* members) except -1 nogil


cdef inline km_batch* fetch_members(Context context, const Rows* rows, int thread, const int64_t* members, int64_t count,
                                    int64_t step) noexcept nogil:
    """A batch of every step-th row of an ascending list, with as many of them as fit."""
    cdef int32_t picks[KM_BATCH]
    return fetch(context, rows, thread, members[0], picks, pick_members(rows, members, count, step, picks))


cdef inline int pick_members(const Rows* rows, const int64_t* members, int64_t count, int64_t step,
                             int32_t* picks) noexcept nogil:
    """Picks the rows for `fetch_members`. Writes them as 32-bit offsets from the first, and returns their number."""
    cdef int size = 0
    while size < rows.batch_rows and size * step < count and members[size * step] - members[0] < INT32_MAX:
        picks[size] = members[size * step] - members[0]
        size += 1
    return size
