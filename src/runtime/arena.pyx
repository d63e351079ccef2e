"""The working memory of one call. It is allocated without the GIL, and released scope by scope.

There are two ways to get memory, and neither lets an object keep a pointer into what has been released:

- A function takes its temporary buffers from a scope of its own, and holds them in local variables.
- An object takes its buffers from `memory_of`, which first takes a snapshot of the object. Closing the scope puts the
  snapshot back. That removes every pointer that the object has stored since, and leaves the object ready to be allocated
  again.

Under AddressSanitizer, each buffer is an allocation of its own, and closing a scope checks that no object still points
into the released memory. That check reads every object that has called `memory_of`, even outside any scope.
"""

from libc.stdint cimport uintptr_t
from libc.stdio cimport fputs, stderr
from libc.stdlib cimport abort, free, malloc
from libc.string cimport memcpy, memset

from .kernels cimport KM_CACHE_LINE, KM_OVERREAD


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(start, size) 0
    #endif
    #ifndef __has_feature
    #define __has_feature(name) 0
    #endif
    #if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
    #define SANITIZED 1
    #else
    #define SANITIZED 0
    #endif
    #define SLAB (SANITIZED ? 0 : 16384)
    """
    const bint SANITIZED
    const size_t SLAB  # small buffers are cut from allocations of this size
    const double MAX_BYTES "1e18"  # more than any machine has, and too little to overflow size_t
    int prefer_huge_pages(void* start, size_t size)

cdef enum:
    HUGE_PAGE = 2097152  # bytes
    MIN_POOL = 4096


cdef Memory* memory_of_fields(Arena* arena, char* fields, size_t size) except NULL nogil:
    """Takes a snapshot of some fields if one is needed, and returns their Memory. They must outlive every open scope."""
    cdef Snapshot* snapshot = arena.snapshots
    # Outside any scope the memory lasts as long as the context. Inside one, these fields may have just been saved.
    if (arena.scoped or SANITIZED) and (snapshot == arena.outer or snapshot.fields != fields):
        snapshot = <Snapshot*>alloc(&arena.memory, 1, sizeof(Snapshot) + size)
        snapshot[0] = Snapshot(arena.snapshots, fields, size)
        memcpy(snapshot + 1, fields, size)
        arena.snapshots = snapshot
    return &arena.memory


cdef void close_scope(const Scope* scope) noexcept nogil:
    """Releases the scope's memory. It also closes any scope inside it that an error or an early return has left open."""
    cdef Arena* arena = scope.arena
    cdef Snapshot* snapshot = arena.snapshots
    while snapshot != scope.before.snapshots:
        memcpy(snapshot.fields, snapshot + 1, snapshot.size)
        snapshot = snapshot.previous
    if SANITIZED:
        abort_on_stale_pointer(arena, scope.before.memory.newest)
    free_since(&arena.memory, scope.before.memory.newest)
    arena[0] = scope.before


cdef bint is_sanitized() noexcept nogil:
    return SANITIZED


cdef void free_since(Memory* memory, Allocation* kept) noexcept nogil:
    """Frees the allocations that are newer than `kept`, or all of them if that is NULL."""
    cdef Allocation* allocation
    while memory.newest != kept:
        allocation, memory.newest = memory.newest, memory.newest.previous
        free(allocation)


cdef void abort_on_stale_pointer(const Arena* arena, const Allocation* kept) noexcept nogil:
    """Ends the process, as the sanitiser does, if a field of some object points into an allocation newer than `kept`."""
    cdef const Allocation* allocation = arena.memory.newest
    cdef const Snapshot* snapshot
    cdef size_t word
    while allocation != kept:
        snapshot = arena.snapshots
        while snapshot != NULL:
            for word in range(snapshot.size // sizeof(uintptr_t)):
                if (<uintptr_t*>snapshot.fields)[word] - <uintptr_t>allocation < allocation.size:
                    fputs("ckmeans: an object keeps a pointer into released memory\n", stderr)
                    abort()
            snapshot = snapshot.previous
        allocation = allocation.previous


cdef void* alloc(Memory* memory, int64_t count, size_t size) except NULL nogil:
    """A buffer for `count` items, aligned to a cache line. A kernel may read KM_OVERREAD bytes past its end."""
    cdef void* buffer = try_alloc(memory, count, size)
    if buffer == NULL:
        raise_out_of_memory(<double>count * size)
    return buffer


cdef void* alloc_zeroed(Memory* memory, int64_t count, size_t size) except NULL nogil:
    return memset(alloc(memory, count, size), 0, count * size)


cdef void** alloc_each(Memory* memory, int threads, int64_t count, size_t size) except NULL nogil:
    """A buffer for each thread. No two share a cache line."""
    cdef void** buffers = <void**>alloc(memory, threads, sizeof(void*))
    cdef int thread
    for thread in range(threads):
        buffers[thread] = alloc(memory, count, size)
    return buffers


cdef void* alloc_optional(Memory* memory, int64_t count, size_t size) noexcept nogil:
    """A buffer that the caller can do without. If memory is short, this returns NULL and raises no error."""
    return NULL if 0 < memory.optional_limit < <double>count * size else try_alloc(memory, count, size)


cdef int refill_pool(Pool* pool, size_t size) except -1 nogil:
    """A pool grows by a quarter at a time, so that it needs few allocations and wastes little."""
    size = max(size, pool.taken // 4, <size_t>MIN_POOL)
    pool.next = <char*>alloc(pool.memory, size, 1)
    pool.left, pool.taken = size, pool.taken + size
    return 0


cdef void* enlarge(Pool* pool, const void* piece, size_t used, size_t size) except NULL nogil:
    """Returns a piece of this size that starts with the `used` bytes of an old one. That one is not used again."""
    return memcpy(take(pool, size), piece, used) if used else take(pool, size)


cdef inline void* try_alloc(Memory* memory, int64_t count, size_t size) noexcept nogil:
    if <double>count * size > MAX_BYTES:
        return NULL
    cdef size_t needed = (count * size + KM_OVERREAD + KM_CACHE_LINE - 1) // KM_CACHE_LINE * KM_CACHE_LINE
    cdef size_t alignment = <size_t>HUGE_PAGE if needed >= HUGE_PAGE else <size_t>KM_CACHE_LINE
    cdef size_t whole = max(needed, <size_t>SLAB) + alignment + sizeof(Allocation)  # with room to align the start
    cdef Allocation* allocation
    cdef char* start
    if needed > memory.spare_size:
        allocation = <Allocation*>malloc(whole)
        if allocation == NULL:
            return NULL
        allocation[0] = Allocation(memory.newest, whole)
        memory.newest = allocation
        start = <char*>((<uintptr_t>(allocation + 1) + alignment - 1) & ~<uintptr_t>(alignment - 1))
        if alignment == HUGE_PAGE:
            prefer_huge_pages(start, needed)
        if needed >= SLAB:
            return start
        memory.spare, memory.spare_size = start, SLAB
    memory.spare += needed
    memory.spare_size -= needed
    return memory.spare - needed


cdef int raise_out_of_memory(double size) except -1 with gil:
    raise MemoryError(f"cannot allocate {size / 1e6:,.0f} MB of working memory; use fewer rows, columns or clusters")
