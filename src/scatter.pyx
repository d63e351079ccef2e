"""How the rows of each cluster lie about their mean: what the Calinski-Harabasz and Davies-Bouldin scores are made of."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .arena cimport Scope, close_scope, open_scope, take
from .block cimport Moves
from .distance cimport measure_labelled
from .kernels cimport KM_BATCH, ceil_div, km_points
from .machine cimport occupy
from .metric cimport Metric
from .rows cimport Rows, borrow, borrow_points, weight_of
from .run cimport heed, new_run
from .survey cimport survey
from .tally cimport Tally

import numpy as np

cdef enum:
    ROWS_PER_TASK = 16 * KM_BATCH


cdef struct Labelling:
    void* tally
    const int32_t* labels


def scatter(X, list models, bint unit, n_threads):
    """For each model fitted to X: its clusters' means, and their rows' sums of 1, Euclidean distance and its square."""
    cdef Rows rows = borrow(X, Metric(manhattan=False, unit=unit, median=False), None)
    cdef Tally tally = Tally.__new__(Tally)
    cdef const int32_t[::1] labels
    cdef double[:, ::1] means, sums
    tally.rows, results = rows, []
    rows.run = new_run(n_threads, rows.n * (10.0 + rows.d))
    borrow_points(models[0].cluster_centers_, rows, models[0].scale_)
    with nogil:
        rows.open()
        survey(rows)
    for model in models:
        labels = model.labels_
        results.append((np.zeros((len(model.cluster_centers_), rows.stride)), np.zeros((len(model.cluster_centers_), 3))))
        means, sums = results[len(results) - 1]
        with nogil:
            occupy(1)
            try:
                add_up(tally, &labels[0], means.shape[0], &means[0, 0], &sums[0, 0])
            finally:
                occupy(-1)
    return [(padded[:, :rows.d], totals) for padded, totals in results]


cdef int add_up(Tally tally, const int32_t* labels, int k, double* means, double* sums) except -1 nogil:
    cdef Scope scope = open_scope(&tally.rows.run.arena)
    cdef double* raw = <double*>take(scope.memory, tally.rows.n, sizeof(double))
    cdef km_points points = tally.rows.points(means)
    cdef Labelling job = Labelling(<void*>tally, labels)
    cdef int64_t row
    cdef int c
    tally.allocate(k)
    tally.clear()
    tally.rows.run.spread(record_task, &job, ceil_div(tally.rows.n, ROWS_PER_TASK), tally.rows.n * (10.0 + tally.rows.d))
    tally.merge()
    for c in range(k):
        tally.mean(c, means + c * points.stride)
        sums[3 * c] = tally.counts[c].members
    measure_labelled(tally.rows, &points, labels, raw)
    for row in range(tally.rows.n):
        if weight_of(tally.rows, row) > 0:
            sums[3 * labels[row] + 1] += sqrt(raw[row])
            sums[3 * labels[row] + 2] += raw[row]
        heed(tally.rows.run, row)
    close_scope(&scope)
    return 0


cdef void record_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Labelling* job = <Labelling*>context
    cdef int32_t lists[3][ROWS_PER_TASK]
    cdef int64_t start = index * ROWS_PER_TASK
    cdef int count = min(<int64_t>ROWS_PER_TASK, (<Tally>job.tally).rows.n - start), i
    memset(lists[1], -1, count * sizeof(int32_t))
    for i in range(count):
        lists[0][i], lists[2][i] = i, job.labels[start + i]
    (<Tally>job.tally).record(thread, Moves(start, count, &lists[0][0], &lists[1][0], &lists[2][0]))
