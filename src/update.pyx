"""The batch update: each center whose cluster has changed moves to that cluster's mean, median or mean direction."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .arena cimport Memory, memory_of, take
from .centers cimport center_at
from .kernels cimport ceil_div, clamp
from .members cimport list_members


cdef Updater updater_for(Centers centers, Tally tally):
    cdef Updater updater = Updater.__new__(Updater)
    updater.centers, updater.tally = centers, tally
    if centers.rows.metric.median:
        updater.medians = Medians.__new__(Medians)
        updater.medians.tally = tally
    return updater


@cython.final
@cython.no_gc
cdef class Updater:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Updater))
        cdef int threads = self.centers.rows.run.threads, thread
        self.shift = <double*>take(memory, self.centers.k, sizeof(double))
        self.scratch = <double**>take(memory, threads, sizeof(double*))
        for thread in range(threads):
            self.scratch[thread] = <double*>take(memory, 2 * self.centers.points.stride, sizeof(double))
        self.per_task = 1 if self.medians is not None else clamp(8192 // self.centers.rows.d, 1, 256)
        return 0 if self.medians is None else self.medians.allocate()

    cdef int update(self, const int32_t* labels) except -1 nogil:
        """Returns whether any center moved."""
        cdef double values = <double>self.centers.k * self.centers.points.stride
        cdef int c
        if self.medians is not None:
            list_members(self.tally, labels, True, self.medians.starts, self.medians.members)
            values = <double>self.centers.rows.n * self.centers.rows.d
        self.centers.rows.run.spread(update_task, <void*>self, ceil_div(self.centers.k, self.per_task), 6 * values)
        for c in range(self.centers.k):
            if self.shift[c] >= 0:
                return True
        return False


cdef void update_task(void* updater, int64_t index, int thread) noexcept nogil:
    cdef int64_t size = (<Updater>updater).per_task, c
    for c in range(index * size, min(<int64_t>(<Updater>updater).centers.k, (index + 1) * size)):
        update_center(<Updater>updater, c, thread)


cdef void update_center(Updater updater, int c, int thread) noexcept nogil:
    cdef double* value = updater.scratch[thread]
    cdef bint changed = updater.tally.counts[c].changed
    updater.tally.counts[c].changed = False
    updater.shift[c] = -1
    if not changed or updater.tally.counts[c].members == 0:
        return
    if updater.medians is not None:
        memcpy(value, center_at(updater.centers, c), updater.centers.points.stride * sizeof(double))
        updater.medians.find(thread, c, value)
    elif not updater.tally.mean(c, value):
        return
    updater.shift[c] = updater.centers.move(c, value)
