"""The sweep over rows that are on other machines. sources/remote_source.pyx describes the `remote` that has them.

All chunks sum on one grid of limbs, so their statistics add up exactly, in any order. Only a few rows are ever here:
typical ones after a sweep, for the stopping rule, and far ones on request.
"""

cimport cython
from libc.stdint cimport int32_t

from ..data.dataset cimport borrow
from ..update.cluster_stats cimport ClusterCounts

import numpy as np


cdef DistributedSweep new_distributed_sweep(Context context, Centers centers, object remote):
    cdef DistributedSweep sweep = DistributedSweep.__new__(DistributedSweep)
    sweep.set_up(context, centers, &sweep.view)
    sweep.remote = remote
    return sweep


@cython.no_gc
cdef class DistributedSweep(Sweep):
    cdef int allocate(self) except -1 nogil:
        with gil:
            hold_rows(self, self.remote.typical_rows())
        return self.stats.allocate()

    cdef int64_t assign(self) except -1 nogil:
        """The workers keep no labels, so the answer is only whether any cluster has changed."""
        with gil:
            return sweep_remotely(self)

    cdef int sum_costs(self, double threshold, Costs* costs) except -1 nogil:
        """A sweep finds the inertia and the worst row's cost. So there is another only if a center has moved since."""
        cdef int c
        for c in range(self.centers.k):
            if self.centers.drift[c] >= 0:
                self.assign()
        costs[0] = self.costs
        return 0

    cdef int gather_far_rows(self, int64_t count, bint weighted) except -1 nogil:
        with gil:
            return hold_rows(self, self.remote.far_rows(count, weighted))


cdef int sweep_remotely(DistributedSweep sweep) except -1:
    cdef double[:, ::1] values = np.empty((sweep.centers.k, sweep.rows.d))
    cdef int c
    sweep.centers.sort()
    sweep.centers.export(&values[0, 0], False)
    sweep.centers.clear_drift()
    changed, (counts, sums, weights, sweep.costs.inertia, sweep.costs.worst) = sweep.remote.sweep(np.asarray(values))
    ranks = np.asarray(<int32_t[:sweep.centers.k]>sweep.centers.rank)  # the workers number the clusters by rank
    limbs_of(&sweep.stats.sums, sweep.rows.d)[...] = sums[ranks]
    if sweep.rows.weight != NULL:
        limbs_of(&sweep.stats.weights, 1)[...] = weights[ranks]
    for c, (rows, members) in enumerate(counts[ranks].tolist()):
        sweep.stats.counts[c] = ClusterCounts(rows, members, arrivals=0, stale=True)
    sweep.stats.merge()
    hold_rows(sweep, sweep.remote.typical_rows())
    return changed


cdef int hold_rows(DistributedSweep sweep, tuple gathered) except -1:
    """Makes the sweep's `rows` these few, which come with their weights and with the ranks of their centers."""
    cdef const Rows* resident = sweep.centers.rows
    X, weights, ranks = gathered
    cdef int32_t[::1] labels = np.asarray(<int32_t[:sweep.centers.k]>sweep.centers.order)[ranks]
    sweep.gathered, sweep.gathered_labels = borrow(X, resident.metric, None, weights, None), labels
    sweep.view, sweep.labels = sweep.gathered.rows, &labels[0]
    sweep.view.scale, sweep.view.ranges, sweep.view.mean_variance = resident.scale, sweep.remote.ranges, resident.mean_variance
    sweep.view.batch_rows = min(sweep.view.batch_rows, resident.batch_rows)  # the threads' buffers are made for those
    return 0


cdef object limbs_of(ExactSums* sums, int64_t d):
    """An array that views the sums. It leaves out the padding, which depends on the instruction set."""
    if sums.views == NULL:
        return np.empty((0, 0, 0))
    return np.asarray(<double[:sums.k, :sums.views[0].limbs, :sums.views[0].stride]>sums.views[0].values)[:, :, :d]
