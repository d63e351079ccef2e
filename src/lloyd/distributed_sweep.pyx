"""The sweep over rows that are on other machines. sources/remote_source.pyx describes the `remote` that has them.

All chunks make their exact sums on the grid of the whole input, so their statistics add up exactly, in any order. Only a
few rows are ever on this machine: typical ones after each sweep, for the stopping rule, and far ones on request.
"""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int32_t

from ..data.dataset cimport Dataset, borrow
from ..data.errors cimport raise_nonfinite
from ..update.cluster_stats cimport ClusterCounts

import numpy as np


cdef DistributedSweep new_distributed_sweep(Context context, Centers centers, object remote):
    cdef DistributedSweep sweep = DistributedSweep.__new__(DistributedSweep)
    sweep.set_up(context, centers, &sweep.view)
    sweep.remote = remote
    return sweep


@cython.no_gc
cdef class DistributedSweep(Sweep):
    cdef int allocate(self) except -1 with gil:
        hold_rows(self, self.remote.typical_rows())  # they bring the ranges that fix the grid of the sums
        return self.stats.allocate()

    cdef int64_t assign(self) except -1 with gil:
        """The workers keep no labels, so this returns only whether any cluster has changed."""
        cdef double[:, ::1] values = np.empty((self.centers.k, self.rows.d))
        self.centers.sort()
        self.centers.export(&values[0, 0], False)
        self.centers.clear_drift()
        changed, (counts, sums, weights, self.costs.inertia, self.costs.worst) = self.remote.sweep(np.asarray(values))
        ranks = np.asarray(<int32_t[:self.centers.k]>self.centers.rank)  # the workers number the clusters by rank
        limbs_of(&self.stats.sums, self.rows.d)[...] = sums[ranks]
        if self.rows.weight != NULL:
            limbs_of(&self.stats.weights, 1)[...] = weights[ranks]
        for c, (rows, members) in enumerate(counts[ranks].tolist()):
            self.stats.counts[<int>c] = ClusterCounts(rows, members, arrivals=0, stale=True)
        self.stats.merge()
        hold_rows(self, self.remote.typical_rows())
        return changed

    cdef int sum_costs(self, double threshold, Costs* costs) except -1 nogil:
        """Each sweep finds the costs too. So this makes another only if some center has moved since the last."""
        cdef int c
        for c in range(self.centers.k):
            if self.centers.drift[c] >= 0:
                self.assign()  # this clears every drift
        costs[0] = self.costs
        # The workers have checked their own inertias, but the sum of those can still overflow.
        return 0 if isfinite(costs.inertia) else raise_nonfinite(self.context, self.rows)

    cdef int gather_far_rows(self, int64_t count, bint weighted) except -1 with gil:
        return hold_rows(self, self.remote.far_rows(count, weighted))


cdef int hold_rows(DistributedSweep sweep, tuple gathered) except -1:
    """Points the sweep's `rows` and `labels` at a few rows, which come with their weights and their centers' ranks."""
    cdef const Rows* resident = sweep.centers.rows
    X, weights, ranks = gathered
    cdef Dataset data = borrow(X, resident.metric, None, weights, None)
    cdef int32_t[::1] labels = np.asarray(<int32_t[:sweep.centers.k]>sweep.centers.order)[ranks]
    sweep.gathered, sweep.view, sweep.labels = (data, labels), data.rows, &labels[0]
    sweep.view.ranges = sweep.remote.ranges
    sweep.view.scale, sweep.view.mean_variance = resident.scale, resident.mean_variance
    sweep.view.batch_rows = min(sweep.view.batch_rows, resident.batch_rows)  # the batch buffers have no room for more
    return 0


cdef object limbs_of(ExactSums* sums, int64_t d):
    """An array that views the sums, by cluster, limb and column. It omits the padding, which varies with the kernels."""
    if sums.views == NULL:
        return np.empty((0, 0, 0))
    return np.asarray(<double[:sums.k, :sums.views[0].limbs, :sums.views[0].stride]>sums.views[0].values)[:, :, :d]
