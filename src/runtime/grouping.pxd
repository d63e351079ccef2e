from libc.stdint cimport int32_t, int64_t

from .arena cimport Memory


# Some numbered items, sorted by their labels.
cdef struct Grouping:
    const int32_t* labels  # by item
    const int32_t* rank  # each label's place in the order, or NULL for the order of their numbers
    int32_t* items
    int32_t* starts  # the label in place c has the items from starts[c] up to starts[c + 1]


cdef int allocate_grouping(Grouping* grouping, const int32_t* labels, int64_t max_items, int64_t max_labels,
                           Memory* memory) except -1 nogil
cdef void group(Grouping* grouping, int first, int count, int n_labels, const int32_t* rank) noexcept nogil
cdef int run_length(const Grouping* grouping, int64_t at, int64_t end) noexcept nogil
