"""Listing each cluster's members, which are its rows of positive weight."""

from ..data.rows cimport weight_of
from ..runtime.context cimport poll_interrupt


cdef int list_members(ClusterStats stats, const int32_t* labels, bint stale_only, int64_t* starts,
                      int64_t* members) except -1 nogil:
    """Lists cluster c's members in ascending order, from members[starts[c]] up to members[starts[c + 1]].

    With `stale_only`, the list of a cluster that is not stale is empty.
    """
    cdef int64_t row, total = 0
    cdef int c
    for c in range(stats.k):  # starts[c + 1] is cluster c's cursor, so it ends up at the start of the next cluster
        starts[c + 1] = total
        total += stats.counts[c].members if stats.counts[c].stale or not stale_only else 0
    starts[0] = 0
    for row in range(stats.rows.n):
        if (stats.counts[labels[row]].stale or not stale_only) and weight_of(stats.rows, row) > 0:
            members[starts[labels[row] + 1]] = row
            starts[labels[row] + 1] += 1
        poll_interrupt(stats.context, row)
    return 0
