from libc.stdint cimport int64_t


cdef struct Entry:
    double key
    int64_t index


cdef void sort_entries(Entry* entries, int64_t count) noexcept nogil
cdef void heapify(Entry* heap, int64_t size) noexcept nogil
cdef Entry heap_pop(Entry* heap, int64_t size) noexcept nogil
cdef void heap_push(Entry* heap, int64_t size, Entry entry) noexcept nogil


cdef inline void insert_sorted(double* smallest, int count, double value) noexcept nogil:
    """Keeps the `count` smallest values seen so far, in ascending order."""
    cdef int at = count - 1
    if value < smallest[at]:
        while at and value < smallest[at - 1]:
            smallest[at], at = smallest[at - 1], at - 1
        smallest[at] = value
