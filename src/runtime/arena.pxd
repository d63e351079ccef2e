from cpython.object cimport PyObject
from libc.stdint cimport int64_t


# The header of one block from malloc.
cdef struct Allocation:
    Allocation* previous
    size_t size


# An object's fields as they were before it allocated memory in some scope. The saved bytes follow this header.
cdef struct Snapshot:
    Snapshot* previous
    char* fields
    size_t size


# Buffers are allocated from a Memory. An object gets one from `memory_of`, and a function gets one from `open_scope`.
cdef struct Memory:
    Allocation* newest
    char* spare  # the unused end of the newest slab, which is an allocation that small buffers share
    size_t spare_size
    double optional_limit  # the most bytes that `alloc_optional` gives at once; 0 for no limit


cdef struct Arena:
    Memory memory
    Snapshot* snapshots  # a linked list, with the newest first
    Snapshot* outer  # the newest snapshot that does not belong to the innermost scope
    bint scoped  # whether some scope is open


cdef struct Scope:
    Memory* memory  # only for buffers that are held in local variables
    Arena* arena
    Arena before  # the arena as it was when the scope was opened


cdef Memory* memory_of_fields(Arena* arena, char* fields, size_t size) except NULL nogil
cdef void close_scope(const Scope* scope) noexcept nogil
cdef bint is_sanitized() noexcept nogil
cdef void free_since(Memory* memory, Allocation* kept) noexcept nogil
cdef void* alloc(Memory* memory, int64_t count, size_t size) except NULL nogil
cdef void* alloc_zeroed(Memory* memory, int64_t count, size_t size) except NULL nogil
cdef void** alloc_each(Memory* memory, int threads, int64_t count, size_t size) except NULL nogil
cdef void* alloc_optional(Memory* memory, int64_t count, size_t size) noexcept nogil


cdef inline Memory* memory_of(Arena* arena, void* owner, size_t size) except NULL nogil:
    """Returns the Memory for `owner`, an object of an extension type of `size` bytes. Call it before setting any pointer.

    The object's references to Python objects are part of the snapshot, so they must not change while a scope is open.
    """
    return memory_of_fields(arena, <char*>owner + sizeof(PyObject), size - sizeof(PyObject))


cdef inline Scope open_scope(Arena* arena) noexcept nogil:
    """Whatever is allocated from now on, by anyone, is released when this scope or one around it is closed."""
    cdef Scope scope = Scope(&arena.memory, arena, arena[0])
    arena.outer, arena.scoped = arena.snapshots, True
    return scope


# A source of many small pieces, which need no padding. They last as long as any other buffer that is taken at that time, so
# a pool must not be used inside a later scope.
cdef struct Pool:
    Memory* memory
    char* next
    size_t left, taken  # in bytes


cdef int refill_pool(Pool* pool, size_t size) except -1 nogil
cdef void* enlarge(Pool* pool, const void* piece, size_t used, size_t size) except NULL nogil


cdef inline Pool new_pool(Memory* memory) noexcept nogil:
    return Pool(memory, NULL, 0, 0)


cdef inline void* take(Pool* pool, size_t size) except NULL nogil:
    """The size must be a multiple of 8."""
    if size > pool.left:
        refill_pool(pool, size)
    pool.next, pool.left = pool.next + size, pool.left - size
    return pool.next - size
