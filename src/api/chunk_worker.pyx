"""What a worker finds out about one chunk of a larger input. Each call uses one thread."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..assign.assigner cimport Assigner, new_assigner
from ..assign.screen cimport ONE_SWEEP
from ..data.centers cimport Centers, new_centers
from ..data.column_stats cimport ColumnStats, describe_columns
from ..data.cost_sampling cimport draw_by_cost
from ..data.costs cimport Costs, measure_labelled, sum_costs
from ..data.dataset cimport Dataset, borrow, borrow_centers
from ..data.metric cimport cost_of, metric_named
from ..data.rows cimport Ranges, Rows, weight_of
from ..data.sample cimport draw_by_weight
from ..data.value_range cimport scan_weights
from ..lloyd.distributed_sweep cimport limbs_of
from ..runtime.arithmetic cimport hash64
from ..runtime.context cimport Context, new_context
from ..update.cluster_stats cimport ClusterStats, new_cluster_stats

import numpy as np


@cython.no_gc
cdef class Chunk:
    """Some rows, borrowed for a single call of one method. `scale` has the columns' divisors, or is None."""

    cdef Context context
    cdef Dataset data
    # `label_rows` sets these. The assigner is kept because the arena may hold a snapshot of it.
    cdef Centers centers
    cdef Assigner assigner
    cdef int32_t[::1] labels

    def __init__(self, X, names, weights, str metric, scale):
        self.context, self.data = new_context(1, 0), borrow(X, metric_named(metric, False), names, weights, scale)
        self.data.open(self.context)

    def scan(self, bint describe):
        """The chunk's Ranges, its total weight and, if asked for and there is any weight, its ColumnStats as an array.

        Raises the usual error for a value that is not finite.
        """
        cdef const Rows* rows = &self.data.rows
        cdef ColumnStats columns = ColumnStats(NULL, NULL, NULL, NULL)
        cdef double weight = 0
        cdef int64_t row
        with nogil:
            self.data.scan(self.context)
            for row in range(rows.n):
                weight += weight_of(rows, row)
            if describe and weight > 0:
                describe_columns(self.context, rows, &columns, True, &self.context.arena.memory)
        statistics = None if columns.low == NULL else np.array(<double[:4, :rows.d]>columns.low)
        return self.data.rows.ranges, weight, statistics

    def sample(self, int64_t count, uint64_t seed, values=None):
        """Draws up to `count` rows, and returns their indices and the weight that each stands for.

        They are drawn by weight, or by their costs if `values` has centers. A chunk of no more than `count` rows gives
        all that have any weight. The chunk must have some weight.
        """
        cdef const Rows* rows = &self.data.rows
        cdef int64_t[::1] drawn = np.empty(min(count, rows.n), np.int64)
        cdef double[::1] weights = np.empty(len(drawn))
        cdef int64_t row
        self.context.random_state = hash64(seed)
        with nogil:
            self.data.find_zero_rows(self.context)
            scan_weights(self.context, &self.data.rows)
        if rows.n <= count:
            count = 0
            for row in range(rows.n):
                drawn[count], weights[count] = row, weight_of(rows, row)
                count += weights[count] > 0
        elif values is None:
            with nogil:
                weights[:] = draw_by_weight(self.context, rows, count, &drawn[0])
        else:
            label_rows(self, values, None)
            with nogil:
                count = draw_by_cost(self.context, rows, self.centers, &self.labels[0], count, &drawn[0], &weights[0])
        return np.asarray(drawn[:count]), np.asarray(weights[:count])

    def sweep(self, values, Ranges whole):
        """Each cluster's counts, sum and weight, on the grid of the whole input; the inertia; and the worst row's cost."""
        cdef ClusterStats stats = new_cluster_stats(self.context, &self.data.rows, len(values))
        cdef Costs costs
        with nogil:
            self.data.find_zero_rows(self.context)
            self.data.rows.ranges = whole
            stats.allocate()
            stats.clear()
        label_rows(self, values, stats)
        with nogil:
            stats.merge()
            sum_costs(self.context, &self.data.rows, &self.centers.points, &self.labels[0], INFINITY, &costs)
        counts = np.array([(stats.counts[c].rows, stats.counts[c].members) for c in range(stats.k)], np.int64)
        sums, weights = limbs_of(&stats.sums, self.data.rows.d).copy(), limbs_of(&stats.weights, 1).copy()
        return counts, sums, weights, costs.inertia, costs.worst

    def costs(self, values, bint weighted):
        """Each row's cost under the nearest of some centers, and its weight.

        With `weighted`, the cost is multiplied by the weight. A row without weight costs 0 either way.
        """
        cdef const Rows* rows = &self.data.rows
        cdef double[:, ::1] out = np.empty((2, rows.n))
        cdef int64_t row
        with nogil:
            self.data.find_zero_rows(self.context)
        label_rows(self, values, None)
        with nogil:
            measure_labelled(self.context, rows, &self.centers.points, &self.labels[0], &out[0, 0])
            for row in range(rows.n):
                out[1, row] = weight_of(rows, row)
                out[0, row] = cost_of(rows.metric, out[0, row]) * (out[1, row] if weighted else <double>(out[1, row] > 0))
        return np.asarray(out)


cdef int label_rows(Chunk chunk, values, ClusterStats stats) except -1:
    """Gives each row the nearest of the centers in `values`. Unless `stats` is None, the rows are recorded there."""
    cdef const Rows* rows = &chunk.data.rows
    cdef Dataset model = borrow_centers(values, rows)
    chunk.centers, chunk.labels = new_centers(chunk.context, rows, model.rows.n, False), np.empty(rows.n, np.int32)
    chunk.assigner = new_assigner(chunk.context, chunk.centers, ONE_SWEEP, rows.n, 1, stats)
    with nogil:
        chunk.centers.load_fixed(&model.rows)
        chunk.assigner.allocate(rows)
        chunk.assigner.restart(&chunk.labels[0], 0, rows.n)
        return chunk.assigner.sweep()
