from libc.stdint cimport int64_t


cdef struct Allocation:
    Allocation* previous
    size_t size


# An object's fields as they were before it took memory.
cdef struct Snapshot:
    Snapshot* previous
    char* fields
    size_t size


# What buffers are taken from. `memory_of` gives it to an object, and `open_scope` to a function.
cdef struct Memory:
    Allocation* newest
    char* spare
    size_t spare_size
    double allowance  # the most bytes for a copy that only saves time; 0 for any


cdef struct Arena:
    Memory memory
    Snapshot* snapshots  # the newest first
    Snapshot* outer  # the newest that does not belong to the innermost scope
    bint scoped  # some scope is open


cdef struct Scope:
    Memory* memory  # for local variables only
    Arena* arena
    Arena before


cdef Memory* memory_of(Arena* arena, void* owner, size_t size) except NULL nogil
cdef void close_scope(const Scope* scope) noexcept nogil
cdef void free_arena(Arena* arena) noexcept nogil
cdef bint is_sanitized() noexcept nogil

cdef void* take(Memory* memory, int64_t count, size_t size) except NULL nogil
cdef void* zeros(Memory* memory, int64_t count, size_t size) except NULL nogil
cdef void* if_room(Memory* memory, int64_t count, size_t size) noexcept nogil


cdef inline Scope open_scope(Arena* arena) noexcept nogil:
    """Whatever is taken from now on, by anyone, is released when this scope or one around it is closed."""
    cdef Scope scope = Scope(&arena.memory, arena, arena[0])
    arena.outer, arena.scoped = arena.snapshots, True
    return scope
