"""Ordering the centers for the int8 screen, so that each group holds centers that are near one another."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..data.centers cimport center_at
from ..data.referee cimport raw_between
from ..runtime.arena cimport alloc_each
from ..runtime.arithmetic cimport ceil_div
from ..runtime.heap cimport sort_entries

cdef enum:
    ITERATIONS = 3  # of two-means in each halving


cdef struct Halving:
    void* centers
    Entry* entries
    double** poles  # two points for each thread
    int64_t size, groups  # the centers in a group, and the number of groups
    int64_t parts  # into which the groups have been divided so far


cdef int sort_by_proximity(Context context, Centers centers, int size, Entry* entries, Memory* memory) except -1 nogil:
    """Halves a list of all centers again and again, until each run of `size` entries is a group of nearby centers."""
    cdef Halving job = Halving(<void*>centers, entries, NULL, size, ceil_div(centers.k, size), 1)
    job.poles = <double**>alloc_each(memory, context.threads, 2 * centers.points.stride, sizeof(double))
    while job.parts < job.groups:
        context.parallel_for(halve_task, &job, job.parts, 1, ITERATIONS * centers.k * (100.0 + centers.rows.d))
        job.parts *= 2
    return 0


cdef void halve_task(Context context, void* data, int64_t part, int64_t next_part, int thread) noexcept nogil:
    cdef Halving* job = <Halving*>data
    cdef int64_t start = part * job.groups // job.parts * job.size
    cdef int64_t middle = (2 * part + 1) * job.groups // (2 * job.parts) * job.size
    cdef int64_t end = min(<int64_t>(<Centers>job.centers).k, next_part * job.groups // job.parts * job.size)
    if start < middle < end:
        halve(<Centers>job.centers, job.entries + start, middle - start, end - start, job.poles[thread])


cdef void halve(Centers centers, Entry* entries, int64_t middle, int64_t count, double* first) noexcept nogil:
    """Sorts `count` centers so that the first `middle` are near one another, and so are the rest.

    This is two-means with fixed sizes. It sorts the centers along the line between two poles, and then moves each pole to
    the mean of its side. `first` has room for both poles.
    """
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
            entries[i].key = (raw_between(centers.context, centers.rows, center, first)
                              - raw_between(centers.context, centers.rows, center, second))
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
