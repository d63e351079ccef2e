"""Each cluster's members, its rows of positive weight, as a list."""

from .rows cimport weight_of
from .run cimport heed


cdef int list_members(Tally tally, const int32_t* labels, bint changed_only, int64_t* starts,
                      int64_t* members) except -1 nogil:
    """Cluster c's come in ascending order, from members[starts[c]] up to members[starts[c + 1]]."""
    cdef int64_t row, total = 0
    cdef int c
    for c in range(tally.k):  # each start ends up one place lower, once its cluster is filled
        starts[c + 1] = total
        total += tally.counts[c].members if tally.counts[c].changed or not changed_only else 0
    starts[0] = 0
    for row in range(tally.rows.n):
        if (tally.counts[labels[row]].changed or not changed_only) and weight_of(tally.rows, row) > 0:
            members[starts[labels[row] + 1]] = row
            starts[labels[row] + 1] += 1
        heed(tally.rows.run, row)
    return 0
