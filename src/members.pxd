from libc.stdint cimport INT32_MAX, int32_t, int64_t

from .rows cimport Rows
from .tally cimport Tally


cdef int list_members(Tally tally, const int32_t* labels, bint changed_only, int64_t* starts,
                      int64_t* members) except -1 nogil


cdef inline int pick_members(Rows rows, const int64_t* members, int64_t count, int64_t step,
                             int32_t* picks) noexcept nogil:
    """Fills `picks` for a fetch from row members[0], with as many of every step-th member as fit. Returns how many."""
    cdef int size = 0
    while size < rows.capacity and size * step < count and members[size * step] - members[0] < INT32_MAX:
        picks[size] = members[size * step] - members[0]
        size += 1
    return size
