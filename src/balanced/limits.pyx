"""Holding labels against size limits, whatever they cost."""

from libc.string cimport memset

from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport clamp


cdef void count_sizes(const int32_t* labels, int64_t n, int64_t* sizes, int k) noexcept nogil:
    cdef int64_t row
    memset(sizes, 0, k * sizeof(int64_t))
    for row in range(n):
        sizes[labels[row]] += 1


cdef int64_t misfit(Limits limits, const int64_t* sizes, int k) noexcept nogil:
    """The least number of rows that must move."""
    cdef int64_t over = 0, under = 0
    cdef int c
    for c in range(k):
        over += max(sizes[c] - limits.most[c], 0)
        under += max(limits.least[c] - sizes[c], 0)
    return max(over, under)


cdef int force_limits(Context context, Limits limits, int32_t* labels, int64_t n, int k) except -1 nogil:
    """Changes as few labels as will bring all sizes within the limits. Which ones is arbitrary."""
    cdef Scope scope = open_scope(&context.arena)
    cdef int64_t* spare = <int64_t*>alloc(scope.memory, k, sizeof(int64_t))
    cdef int64_t missing = n, surplus = 0, row = 0, allowed, wanted
    cdef int32_t target = 0, c
    count_sizes(labels, n, spare, k)
    for c in range(k):
        missing -= clamp(spare[c], limits.least[c], limits.most[c])
    for c in range(k):
        allowed = clamp(spare[c], limits.least[c], limits.most[c])
        wanted = clamp(allowed + missing, limits.least[c], limits.most[c])
        spare[c], missing = spare[c] - wanted, missing - (wanted - allowed)
        surplus += max(spare[c], 0)
    while surplus:
        if spare[labels[row]] > 0:
            while spare[target] >= 0:
                target += 1
            spare[labels[row]] -= 1
            spare[target] += 1
            labels[row], surplus = target, surplus - 1
        row += 1
    close_scope(&scope)
    return 0
