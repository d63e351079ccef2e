"""Sorting rows or centers by label, so that those which meet the same centers are compared with them together."""

from libc.string cimport memset

from .arena cimport alloc
from .kernels cimport KM_LIST_ROWS


cdef int allocate_grouping(Grouping* grouping, const int32_t* labels, int64_t max_items, int64_t max_labels,
                           Memory* memory) except -1 nogil:
    grouping.labels = labels
    grouping.items = <int32_t*>alloc(memory, max_items, sizeof(int32_t))
    grouping.starts = <int32_t*>alloc(memory, max_labels + 2, sizeof(int32_t))
    return 0


cdef inline int place_of(const Grouping* grouping, int item) noexcept nogil:
    return grouping.labels[item] if grouping.rank == NULL else grouping.rank[grouping.labels[item]]


cdef void group(Grouping* grouping, int first, int count, int n_labels, const int32_t* rank) noexcept nogil:
    """A counting sort of `count` items, from number `first` on."""
    cdef int32_t* starts = grouping.starts
    cdef int place, i
    grouping.rank = rank
    memset(starts, 0, (n_labels + 2) * sizeof(int32_t))
    for i in range(first, first + count):
        starts[place_of(grouping, i) + 2] += 1
    for i in range(n_labels):
        starts[i + 2] += starts[i + 1]
    for i in range(first, first + count):
        place = place_of(grouping, i)
        grouping.items[starts[place + 1]] = i
        starts[place + 1] += 1


cdef int run_length(const Grouping* grouping, int64_t at, int64_t end) noexcept nogil:
    """How many items from position `at` on have the same label, but no more than the kernels take at a time."""
    return min(<int64_t>grouping.starts[place_of(grouping, grouping.items[at]) + 1], end, at + KM_LIST_ROWS) - at
