"""The batch update: the center of each stale cluster moves to the mean, median or mean direction of its members."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..data.centers cimport center_at
from ..data.metric cimport uses_medians
from ..data.rows cimport Rows
from ..runtime.arena cimport Memory, alloc, alloc_each, memory_of
from ..runtime.arithmetic cimport clamp
from .medians cimport allocate_medians, find_medians
from .members cimport list_members

cdef enum:
    VALUES_PER_TASK = 8192
    MAX_CENTERS_PER_TASK = 256


cdef Updater new_updater(Context context, Centers centers, ClusterStats stats):
    cdef Updater updater = Updater.__new__(Updater)
    updater.context, updater.centers, updater.stats = context, centers, stats
    return updater


@cython.no_gc
cdef class Updater:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Updater))
        cdef const Rows* rows = self.stats.rows
        self.shift = <double*>alloc(memory, self.centers.k, sizeof(double))
        self.scratch = <double**>alloc_each(memory, self.context.threads, 2 * rows.stride, sizeof(double))
        self.centers_per_task = 1 if uses_medians(rows.metric) else clamp(VALUES_PER_TASK // rows.d, 1, MAX_CENTERS_PER_TASK)
        return allocate_medians(&self.medians, rows, self.centers.k, memory) if uses_medians(rows.metric) else 0

    cdef int update(self, const int32_t* labels) except -1 nogil:
        """Moves the centers of the stale clusters, and returns whether any center changed."""
        cdef double values = <double>self.centers.k * self.centers.points.stride
        cdef int c
        if self.medians.members != NULL:
            list_members(self.stats, labels, True, self.medians.starts, self.medians.members)
            values = <double>self.stats.rows.n * self.stats.rows.d
        self.context.parallel_for(update_task, <void*>self, self.centers.k, self.centers_per_task, 6 * values)
        for c in range(self.centers.k):
            if self.shift[c] >= 0:
                return True
        return False


cdef void update_task(Context context, void* updater, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int c
    for c in range(start, end):
        update_center(<Updater>updater, c, thread)


cdef void update_center(Updater updater, int c, int thread) noexcept nogil:
    cdef double* value = updater.scratch[thread]
    cdef bint stale = updater.stats.counts[c].stale
    updater.stats.counts[c].stale, updater.shift[c] = False, -1
    if not stale or updater.stats.counts[c].members == 0:
        return
    if updater.medians.members != NULL:
        memcpy(value, center_at(updater.centers, c), updater.centers.points.stride * sizeof(double))
        find_medians(&updater.medians, updater.stats, thread, c, value)
    elif not updater.stats.mean(c, value):
        return
    updater.shift[c] = updater.centers.move(c, value)
