"""Ordering the centers for the int8 screen, so that each group of them holds nearby ones, or ones of similar length."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..data.centers cimport center_at
from ..data.referee cimport raw_between
from ..runtime.arena cimport Scope, alloc, alloc_each, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div
from ..runtime.heap cimport Entry, sort_entries

cdef enum:
    ITERATIONS = 3  # of two-means in each halving


cdef struct Halving:
    void* centers
    Entry* entries
    double** poles  # two points for each thread
    int64_t size, groups  # the centers in a group, and the number of groups
    int64_t parts  # into which the groups have been divided so far


cdef int order_by_place(Context context, Centers centers, int size, int32_t* order) except -1 nogil:
    """Halves the centers again and again, until each run of `size` of them is a group of nearby ones."""
    cdef Scope scope = open_scope(&context.arena)
    cdef Halving job = Halving(<void*>centers, NULL, NULL, size, ceil_div(centers.k, size), 1)
    cdef int c
    job.entries = <Entry*>alloc(scope.memory, centers.k, sizeof(Entry))
    job.poles = <double**>alloc_each(scope.memory, context.threads, 2 * centers.points.stride, sizeof(double))
    for c in range(centers.k):
        job.entries[c].index = c
    while job.parts < job.groups:
        context.parallel_for(halve_task, &job, job.parts, 1, ITERATIONS * centers.k * (100.0 + centers.rows.d))
        job.parts *= 2
    for c in range(centers.k):
        order[c] = job.entries[c].index
    close_scope(&scope)
    return 0


cdef int order_by_length(Context context, Centers centers, const double* origin, int32_t* order) except -1 nogil:
    """A group has the error of its longest center, so long centers should not be spread over all groups."""
    cdef Scope scope = open_scope(&context.arena)
    cdef Entry* entries = <Entry*>alloc(scope.memory, centers.k, sizeof(Entry))
    cdef int c
    for c in range(centers.k):
        entries[c] = Entry(raw_between(context, centers.rows, center_at(centers, c), origin), c)
    sort_entries(entries, centers.k)
    for c in range(centers.k):
        order[c] = entries[c].index
    close_scope(&scope)
    return 0


cdef void halve_task(Context context, void* data, int64_t part, int64_t next_part, int thread) noexcept nogil:
    cdef Halving* job = <Halving*>data
    cdef int64_t start = part * job.groups // job.parts * job.size
    cdef int64_t middle = (2 * part + 1) * job.groups // (2 * job.parts) * job.size
    cdef int64_t end = min(<int64_t>(<Centers>job.centers).k, next_part * job.groups // job.parts * job.size)
    if start < middle < end:
        halve(context, <Centers>job.centers, job.entries + start, middle - start, end - start, job.poles[thread])


cdef void halve(Context context, Centers centers, Entry* entries, int64_t middle, int64_t count, double* first) noexcept nogil:
    """Two-means with fixed sizes: sorts the centers along the line between two poles, and moves each pole to its side."""
    cdef double* second = first + centers.points.stride
    cdef double* center
    cdef int64_t i
    cdef int done
    memcpy(first, center_at(centers, entries[0].index), centers.points.stride * sizeof(double))
    average(centers, entries, count, second)
    for done in range(ITERATIONS):
        if done:
            average(centers, entries, middle, first)
            average(centers, entries + middle, count - middle, second)
        for i in range(count):
            center = center_at(centers, entries[i].index)
            entries[i].key = raw_between(context, centers.rows, center, first) - raw_between(context, centers.rows, center, second)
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
