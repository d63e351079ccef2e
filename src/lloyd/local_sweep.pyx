"""The sweep that gives each row in memory its nearest center."""

cimport cython
from libc.stdint cimport int32_t

from ..assign.assigner cimport new_assigner
from ..assign.screen cimport FIT, ONE_SWEEP


cdef LocalSweep new_local_sweep(Context context, Centers centers, int64_t expected_sweeps):
    cdef LocalSweep sweep = LocalSweep.__new__(LocalSweep)
    sweep.set_up(context, centers, centers.rows)
    sweep.assigner = new_assigner(context, centers, FIT if expected_sweeps > 1 else ONE_SWEEP, centers.rows.n,
                                  expected_sweeps, sweep.stats)
    return sweep


@cython.no_gc
cdef class LocalSweep(Sweep):
    cdef void keep_bounds(self, bint keeps) noexcept nogil:
        self.assigner.plan.purpose = FIT if keeps else ONE_SWEEP

    cdef int allocate(self) except -1 nogil:
        self.stats.allocate()
        return self.assigner.allocate(self.rows)

    cdef int start(self, int32_t* labels) except -1 nogil:
        self.assigner.restart(labels, 0, self.rows.n)
        return Sweep.start(self, labels)

    cdef int64_t assign(self) except -1 nogil:
        self.assigner.sweep()
        return self.stats.merge()

    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil:
        self.assigner.forget(row)
        Sweep.relabel(self, row, label)

    cdef void regroup(self) noexcept nogil:
        self.assigner.regroup()
