"""Rows that lie in chunks on other machines. A Python object, the `remote`, reaches them; ckmeans/_dask has one. It has:

- `shape` and `dtype`, and `ranges`, which is the whole input's Ranges as a dict.
- `column_stats()`: the ColumnStats of the whole input, as a 4 by d array.
- `draw_sample(scale, seed)`: the resident rows and their weights. The remote keeps `scale` for its other answers.
- `sweep(centers)`: whether any cluster has changed, and the totals over all chunks of what `Chunk.sweep` gives.
- `typical_rows()` and `far_rows(count, weighted)`: a few rows of positive weight, their weights, and their last labels.
- `labels(centers)`: the value of `labels_`.
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from ..data.centers cimport Centers
from ..data.column_stats cimport ColumnStats, column_stats_in
from ..data.dataset cimport borrow
from ..data.metric cimport Metric
from ..lloyd.distributed_sweep cimport new_distributed_sweep
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context


@cython.no_gc
cdef class RemoteSource(Source):
    cdef int set_up(self, X, names, weights, Metric metric, standardize, bint needs_variance, uint64_t seed) except -1:
        cdef double[:, ::1] statistics
        cdef ColumnStats columns
        cdef int64_t d
        self.remote, (self.n_rows, d) = X, X.shape
        self.set_scaling(d, standardize, needs_variance)
        if standardize or needs_variance:
            statistics = X.column_stats()
            columns = column_stats_in(&statistics[0, 0], d)
            self.describe(&columns, d, X.dtype == "float32")
        sample, shares = X.draw_sample(self.scale, seed)
        self.resident = borrow(sample, metric, names, shares, None)
        return 0

    cdef Sweep final_sweep(self, Context context, Centers centers):
        return new_distributed_sweep(context, centers, self.remote)

    cdef object all_labels(self, object resident_labels, object centers):
        return self.remote.labels(centers)
