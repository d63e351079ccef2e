"""The working memory of one call. It is taken without the GIL, and released scope by scope.

There are two ways to get memory, and neither lets an object keep a pointer into what has been released:

- A function takes its temporary buffers from a scope of its own, and holds them in local variables.
- An object takes its buffers from `memory_of`, which first takes a snapshot of the object. Closing the scope puts the
  snapshot back. That removes every pointer that the object has stored since, whichever branch set it or derived it, and
  leaves the object ready to be allocated again.

Under AddressSanitizer, each buffer is freed on its own, and closing a scope also checks that no object has been lent a
pointer into it.
"""

from cpython.object cimport PyObject
from libc.stdint cimport uintptr_t
from libc.stdio cimport fputs, stderr
from libc.stdlib cimport abort, free, malloc
from libc.string cimport memcpy, memset

from .kernels cimport KM_OVERREAD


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
    int prefer_huge_pages(void* start, size_t size)

cdef enum:
    LINE = 64  # every buffer starts on a cache line of its own, and kernels may read past its end
    HUGE_PAGE = 2097152


cdef Memory* memory_of(Arena* arena, void* owner, size_t size) except NULL nogil:
    """Memory for an object of an extension type of this size. Call it before giving the object any pointer.

    The object's references to Python objects are part of the snapshot, so they must not change while a scope is open.
    """
    cdef char* fields = <char*>owner + sizeof(PyObject)
    cdef Snapshot* snapshot = arena.snapshots
    if not (arena.scoped or SANITIZED):  # the memory lasts as long as the run, which the object keeps alive
        return &arena.memory
    if snapshot != arena.outer and snapshot.fields == fields:
        return &arena.memory
    snapshot = <Snapshot*>take(&arena.memory, 1, sizeof(Snapshot) + size)
    snapshot[0] = Snapshot(arena.snapshots, fields, size - sizeof(PyObject))
    memcpy(snapshot + 1, fields, snapshot.size)
    arena.snapshots = snapshot
    return &arena.memory


cdef void close_scope(const Scope* scope) noexcept nogil:
    """Also closes any scope inside it that an error or an early return has left open."""
    cdef Arena* arena = scope.arena
    cdef Snapshot* snapshot = arena.snapshots
    while snapshot != scope.before.snapshots:
        memcpy(snapshot.fields, snapshot + 1, snapshot.size)
        snapshot = snapshot.previous
    if SANITIZED:
        refuse_stale_pointers(arena, scope.before.memory.newest)
    free_since(&arena.memory, scope.before.memory.newest)
    arena[0] = scope.before


cdef void free_arena(Arena* arena) noexcept nogil:
    """For the end of a run, when its objects are gone."""
    free_since(&arena.memory, NULL)


cdef bint is_sanitized() noexcept nogil:
    return SANITIZED


cdef void free_since(Memory* memory, Allocation* kept) noexcept nogil:
    cdef Allocation* allocation
    while memory.newest != kept:
        allocation, memory.newest = memory.newest, memory.newest.previous
        free(allocation)


cdef void refuse_stale_pointers(const Arena* arena, const Allocation* kept) noexcept nogil:
    """Ends the process, as the sanitiser does, if a field of some object points into an allocation after `kept`."""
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


cdef void* take(Memory* memory, int64_t count, size_t size) except NULL nogil:
    cdef void* buffer = try_take(memory, count, size)
    if buffer == NULL:
        out_of_memory(<double>count * size)
    return buffer


cdef void* zeros(Memory* memory, int64_t count, size_t size) except NULL nogil:
    return memset(take(memory, count, size), 0, count * size)


cdef void* if_room(Memory* memory, int64_t count, size_t size) noexcept nogil:
    """A buffer that the caller can do without, or NULL."""
    return NULL if 0 < memory.allowance < <double>count * size else try_take(memory, count, size)


cdef inline void* try_take(Memory* memory, int64_t count, size_t size) noexcept nogil:
    if <double>count * size > 1e18:
        return NULL
    cdef size_t needed = (count * size + KM_OVERREAD + LINE - 1) // LINE * LINE
    cdef size_t alignment = HUGE_PAGE if needed >= HUGE_PAGE else LINE
    cdef size_t whole = max(needed, <size_t>SLAB) + alignment + sizeof(Allocation)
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


cdef int out_of_memory(double size) except -1 with gil:
    raise MemoryError(f"cannot allocate {size / 1e6:,.0f} MB of working memory; use fewer rows, columns or clusters")
