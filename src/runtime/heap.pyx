"""Binary min-heaps and sorting, for entries that pair a key with an index."""

from libc.stdlib cimport qsort


cdef void sort_entries(Entry* entries, int64_t count) noexcept nogil:
    """Sorts by ascending key, with NaN last. Ties go by index, so that every C library gives the same order."""
    qsort(entries, count, sizeof(Entry), compare)


cdef int compare(const void* first, const void* second) noexcept nogil:
    cdef const Entry* a = <const Entry*>first
    cdef const Entry* b = <const Entry*>second
    if a.key < b.key or a.key > b.key:
        return 1 if a.key > b.key else -1
    return (a.key != a.key) - (b.key != b.key) or (a.index > b.index) - (a.index < b.index)


cdef void heapify(Entry* heap, int64_t size) noexcept nogil:
    cdef int64_t at
    for at in range(size // 2 - 1, -1, -1):
        sift_down(heap, size, at, heap[at])


cdef Entry heap_pop(Entry* heap, int64_t size) noexcept nogil:
    """Removes the entry with the smallest key. Here and in `heap_push`, `size` is the size before the call."""
    cdef Entry smallest = heap[0]
    sift_down(heap, size - 1, 0, heap[size - 1])
    return smallest


cdef void heap_push(Entry* heap, int64_t size, Entry entry) noexcept nogil:
    while size and entry.key < heap[(size - 1) // 2].key:
        heap[size] = heap[(size - 1) // 2]
        size = (size - 1) // 2
    heap[size] = entry


cdef inline void sift_down(Entry* heap, int64_t size, int64_t at, Entry entry) noexcept nogil:
    cdef int64_t child = 2 * at + 1
    while child < size:
        child += child + 1 < size and heap[child + 1].key < heap[child].key
        if not heap[child].key < entry.key:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = entry
