"""One call of `partial_fit`. It works on copies, so a call that fails changes nothing."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .assign cimport Assigner, assigner_for
from .centers cimport centers_for
from .distance cimport inertia_of
from .machine cimport occupy
from .metric cimport metric_named
from .online cimport Online, online_for
from .outputs cimport data_of
from .rows cimport Rows, borrow, borrow_points
from .run cimport new_run
from .tile_screen cimport tile_cycles
from .tuning cimport CYCLES_WITH_GIL, SCREENED_BATCH_ROWS

import numpy as np

cdef object empty = np.empty
cdef object INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


@cython.final
@cython.no_gc
cdef class Step:
    cdef Rows rows
    cdef Rows source
    cdef Online online
    cdef Assigner assigner  # for the labels afterwards; None for a few rows
    cdef double* counts
    cdef double* lengths
    cdef double* centers
    cdef int32_t* labels
    cdef int64_t* sizes
    cdef double inertia


def learn(dict state, X, names, weights, centers, counts, lengths, int unfounded, scale, str metric, int64_t batch_size,
          double decay, n_threads):
    """Puts the new attributes into `state`. `counts`, and under cosine `lengths`, are float64 arrays to change in place."""
    cdef Step step = Step.__new__(Step)
    cdef Rows rows = borrow(X, metric_named(metric, True), names)
    step.rows, step.source = rows, borrow_points(centers, rows, scale)
    cdef int k = step.source.n, c
    cdef double cycles = rows.n * tile_cycles(rows.d, k) * 4
    rows.run = step.source.run = new_run(n_threads, cycles / 4)
    rows.weigh(weights)
    step.online = online_for(centers_for(rows), k, batch_size, decay)
    step.online.unfounded = unfounded
    if rows.n >= SCREENED_BATCH_ROWS:
        step.assigner = assigner_for(step.online.centers, k, rows.n, None)
    centers, labels, sizes = empty((k, rows.d)), empty(rows.n, INT32), empty(k, INT64)
    step.centers, step.labels = <double*>data_of(centers), <int32_t*>data_of(labels)
    step.sizes, step.counts = <int64_t*>data_of(sizes), <double*>data_of(counts)
    if rows.metric.unit:
        step.lengths = <double*>data_of(lengths)

    if cycles < CYCLES_WITH_GIL:
        take_step(step)
    else:
        with nogil:
            occupy(1)
            try:
                take_step(step)
            finally:
                occupy(-1)
    for c in range(k):
        if not 0 <= step.counts[c] < INFINITY:
            raise ValueError(f"the running weight of cluster {c} would be {step.counts[c]}; scale sample_weight down")
    state["cluster_centers_"], state["cluster_weights_"], state["cluster_sizes_"] = centers, counts, sizes
    state["labels_"], state["inertia_"], state["_lengths"] = labels, step.inertia, lengths
    state["_unfounded"], state["_metric"] = step.online.unfounded, metric


cdef int take_step(Step step) except -1 nogil:
    cdef int64_t row
    step.rows.open()
    step.source.open()
    step.rows.survey()
    step.online.centers.allocate(step.source.n)
    step.online.centers.load(step.source, 0)
    step.online.allocate(step.counts, step.lengths)
    memset(step.labels, -1, step.rows.n * sizeof(int32_t))
    step.online.learn(step.labels)
    step.online.park_unfounded()

    if step.assigner is not None:
        step.assigner.allocate(1)
        step.assigner.restart(step.labels)
        step.assigner.sweep()
    else:
        for row in range(step.rows.n):
            step.rows.read(0, row, step.online.points)
            step.labels[row] = step.online.closest(step.online.points)
    step.inertia = inertia_of(step.rows, &step.online.centers.points, step.labels)
    step.online.centers.export(step.centers, False)
    memset(step.sizes, 0, step.source.n * sizeof(int64_t))
    for row in range(step.rows.n):
        step.sizes[step.labels[row]] += 1
    return 0
