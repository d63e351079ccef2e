from libc.stdint cimport int32_t, int64_t


cdef struct Entry:
    double key
    int32_t index


cdef void sort_entries(Entry* entries, int64_t count) noexcept nogil
cdef void heapify(Entry* heap, int64_t size) noexcept nogil
cdef Entry pop(Entry* heap, int64_t size) noexcept nogil
cdef void push(Entry* heap, int64_t size, Entry entry) noexcept nogil
