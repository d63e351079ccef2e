"""Putting the centers into groups of one size: nearby ones, or else ones of similar length."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .arena cimport Scope, close_scope, open_scope, take
from .centers cimport center_at
from .distance cimport between
from .kernels cimport ceil_div
from .ordering cimport Entry, sort_entries

cdef enum:
    ROUNDS = 3  # of two-means in each halving


cdef struct Level:
    void* centers
    Entry* entries
    double* poles  # two points for each thread
    int64_t size, groups, parts


cdef int group_centers(Centers centers, int size, int32_t* order) except -1 nogil:
    """Orders the centers so that each run of `size` is a group of nearby ones, by halving them again and again."""
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    cdef Level level = Level(<void*>centers, NULL, NULL, size, ceil_div(centers.k, size), 1)
    cdef int c
    level.entries = <Entry*>take(scope.memory, centers.k, sizeof(Entry))
    level.poles = <double*>take(scope.memory, 2 * centers.rows.run.threads * centers.points.stride, sizeof(double))
    for c in range(centers.k):
        level.entries[c].index = c
    while level.parts < level.groups:
        centers.rows.run.spread(halve_task, &level, level.parts, ROUNDS * centers.k * (100.0 + centers.rows.d))
        level.parts *= 2
    for c in range(centers.k):
        order[c] = level.entries[c].index
    close_scope(&scope)
    return 0


cdef int order_by_length(Centers centers, double* origin, int32_t* order) except -1 nogil:
    """A group has the error of its longest center, so long ones should not be spread over all groups."""
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    cdef Entry* entries = <Entry*>take(scope.memory, centers.k, sizeof(Entry))
    cdef int c
    for c in range(centers.k):
        entries[c].index, entries[c].key = c, between(centers.rows, center_at(centers, c), origin)
    sort_entries(entries, centers.k)
    for c in range(centers.k):
        order[c] = entries[c].index
    close_scope(&scope)
    return 0


cdef void halve_task(void* context, int64_t part, int thread) noexcept nogil:
    cdef Level* level = <Level*>context
    cdef int64_t k = (<Centers>level.centers).k
    cdef int64_t start = part * level.groups // level.parts * level.size
    cdef int64_t middle = (2 * part + 1) * level.groups // (2 * level.parts) * level.size
    cdef int64_t end = min(k, (part + 1) * level.groups // level.parts * level.size)
    if start < middle < end:
        halve(<Centers>level.centers, level.entries + start, middle - start, end - start,
              level.poles + 2 * thread * (<Centers>level.centers).points.stride)


cdef void halve(Centers centers, Entry* entries, int64_t middle, int64_t count, double* first) noexcept nogil:
    """Sorts the centers along the line between two poles, then makes each pole the mean of its side."""
    cdef double* second = first + centers.points.stride
    cdef double* center
    cdef int64_t i
    cdef int done
    memcpy(first, center_at(centers, entries[0].index), centers.points.stride * sizeof(double))
    average(centers, entries, count, second)
    for done in range(ROUNDS):
        if done:
            average(centers, entries, middle, first)
            average(centers, entries + middle, count - middle, second)
        for i in range(count):
            center = center_at(centers, entries[i].index)
            entries[i].key = between(centers.rows, center, first) - between(centers.rows, center, second)
        sort_entries(entries, count)


cdef void average(Centers centers, const Entry* entries, int64_t count, double* mean) noexcept nogil:
    cdef int64_t stride = centers.points.stride, i, j
    cdef double share = 1.0 / count
    cdef const double* center
    memset(mean, 0, stride * sizeof(double))
    for i in range(count):
        center = center_at(centers, entries[i].index)
        for j in range(stride):
            mean[j] += share * center[j]
