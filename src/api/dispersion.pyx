"""How the rows of each cluster lie about their mean: what the Calinski-Harabasz and Davies-Bouldin scores are made of."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t

from ..data.costs cimport measure_labelled
from ..data.dataset cimport Dataset, borrow
from ..data.metric cimport metric_named, with_euclidean_norm
from ..data.referee cimport points_for
from ..data.rows cimport weight_of
from ..runtime.arena cimport alloc
from ..runtime.context cimport Context, new_context, poll_interrupt
from ..runtime.kernels cimport km_points
from ..update.cluster_stats cimport ClusterStats, new_cluster_stats

import numpy as np


cdef struct Clustering:
    void* stats
    const int32_t* labels
    double* means
    double* sums  # three for each cluster


def dispersion(X, list models, n_threads):
    """For each model fitted to X: each cluster's mean, and three sums over the cluster's members.

    The sums are their count, their distances from the mean, and the squares of those. Distances are Euclidean,
    between normalized rows if the models' metric normalizes them.
    """
    cdef Dataset data = borrow(X, with_euclidean_norm(metric_named(models[0].metric, True)), None, None, models[0].scale_)
    cdef Context context = new_context(n_threads, data.rows.n * (10.0 + data.rows.d))
    cdef const int32_t[::1] labels
    cdef double[:, ::1] means, sums
    cdef Clustering job
    results = []
    with nogil:
        data.open(context)
        data.scan(context)
    for model in models:
        labels, k = model.labels_, len(model.cluster_centers_)
        means, sums, stats = np.zeros((k, data.rows.stride)), np.zeros((k, 3)), new_cluster_stats(context, &data.rows, k)
        job = Clustering(<void*>stats, &labels[0], &means[0, 0], &sums[0, 0])
        context.run(dispersion_work, &job, INFINITY)  # a run this long releases its memory before the next model
        results.append((np.asarray(means)[:, :data.rows.d], np.asarray(sums)))
    return results


cdef int dispersion_work(void* job) except -1 nogil:
    return add_up(<ClusterStats>(<Clustering*>job).stats, <Clustering*>job)


cdef int add_up(ClusterStats stats, const Clustering* job) except -1 nogil:
    cdef double* raw = <double*>alloc(&stats.context.arena.memory, stats.rows.n, sizeof(double))
    cdef km_points points = points_for(stats.rows, job.means, NULL)
    cdef int64_t row
    cdef int c
    stats.allocate()
    stats.clear()
    stats.record_labels(NULL, job.labels)
    stats.merge()
    for c in range(stats.k):
        stats.mean(c, job.means + c * points.stride)
        job.sums[3 * c] = stats.counts[c].members
    measure_labelled(stats.context, stats.rows, &points, job.labels, raw)
    for row in range(stats.rows.n):
        if weight_of(stats.rows, row) > 0:
            job.sums[3 * job.labels[row] + 1] += sqrt(raw[row])
            job.sums[3 * job.labels[row] + 2] += raw[row]
        poll_interrupt(stats.context, row)
    return 0
