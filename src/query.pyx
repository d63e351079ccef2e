"""Questions to a fitted model: labels, nearest centers, distances and inertia of some rows."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t

from .assign cimport Assigner, assigner_for
from .centers cimport Centers, centers_for
from .distance cimport inertia_of
from .tile_screen cimport tile_cycles
from .kernels cimport KM_FLOAT16, KM_FLOAT32, km_batch, km_points
from .machine cimport occupy
from .metric cimport distance_of, metric_named
from .outputs cimport data_of
from .rows cimport Rows, borrow, borrow_points
from .run cimport Run, new_run
from .transform cimport fill_distances
from .tuning cimport CYCLES_WITH_GIL, FEW_ROWS

import numpy as np

cdef object empty = np.empty
cdef object FLOAT32 = np.dtype(np.float32), INT32 = np.dtype(np.int32)

cdef enum Question:
    LABELS
    INERTIA
    NEAREST
    DISTANCES

cdef enum:
    BATCH = 256  # at least any batch's capacity


@cython.final
@cython.no_gc
cdef class Query:
    cdef Run run
    cdef Rows rows
    cdef Rows source  # the model's centers, read as they are now: users may edit them between calls
    cdef Centers centers
    cdef Assigner assigner
    cdef double cycles
    cdef int n_nearest
    cdef int32_t* labels
    cdef void* distances
    cdef bint float32
    cdef double inertia


def predict(X, names, centers, scale, str metric, n_threads):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    labels = empty(query.rows.n, INT32)
    query.labels = <int32_t*>data_of(labels)
    ask(query, LABELS)
    return labels


def inertia(X, names, centers, scale, str metric, n_threads, weights):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    query.rows.weigh(weights)
    ask(query, INERTIA)
    return query.inertia


def nearest(X, names, centers, scale, str metric, n_threads, int n):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    labels, distances = empty((query.rows.n, n), INT32), empty((query.rows.n, n))
    query.labels, query.distances, query.n_nearest = <int32_t*>data_of(labels), data_of(distances), n
    ask(query, NEAREST)
    return labels, distances.astype(FLOAT32) if query.float32 else distances


def transform(X, names, centers, scale, str metric, n_threads):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    distances = empty((query.rows.n, query.source.n), FLOAT32 if query.float32 else None)
    query.distances = data_of(distances)
    ask(query, DISTANCES)
    return distances


cdef Query new_query(X, names, centers, scale, str metric, n_threads):
    cdef Query query = Query.__new__(Query)
    query.rows = borrow(X, metric_named(metric, False), names)
    query.source = borrow_points(centers, query.rows, scale)
    query.cycles = (query.rows.n + FEW_ROWS) * tile_cycles(query.rows.d, query.source.n)
    query.run = query.rows.run = query.source.run = new_run(n_threads, query.cycles)
    query.float32 = query.rows.type == KM_FLOAT32 or query.rows.type == KM_FLOAT16
    query.n_nearest = 1
    return query


cdef int ask(Query query, Question question) except -1:
    if question != LABELS or query.rows.n > FEW_ROWS or query.rows.metric.unit:
        query.centers = centers_for(query.rows)
        if question != DISTANCES:
            query.assigner = assigner_for(query.centers, query.source.n, query.rows.n if question != NEAREST else 0, None)
            query.assigner.end = query.rows.n
    if query.cycles < CYCLES_WITH_GIL:
        return answer(query, question)
    with nogil:
        occupy(1)
        try:
            answer(query, question)
        finally:
            occupy(-1)
    return 0


cdef int answer(Query query, Question question) except -1 nogil:
    cdef double* raw = <double*>query.distances
    cdef int64_t i
    query.rows.open()
    query.source.open()
    if query.centers is None:
        return label_few(query)

    query.centers.allocate(query.source.n)
    query.centers.load(query.source, 0)
    if question == DISTANCES:
        return fill_distances(query.centers, query.distances, query.float32)
    query.assigner.allocate(query.n_nearest)
    if question == NEAREST:
        query.assigner.nearest(query.labels, raw)
        for i in range(query.rows.n * query.n_nearest):
            raw[i] = distance_of(query.rows.metric, raw[i])
        return 0
    if question == INERTIA:
        query.labels = <int32_t*>query.run.take(query.rows.n, sizeof(int32_t))
        if query.rows.metric.unit:
            query.rows.survey()
    query.assigner.restart(query.labels)
    query.assigner.sweep()
    if question == INERTIA:
        query.inertia = inertia_of(query.rows, &query.centers.points, query.labels)
    return 0


cdef int label_few(Query query) except -1 nogil:
    """The referee alone, with the parts swapped: the centers are read in place, and measured against each row."""
    cdef km_points point = query.rows.points(<double*>query.run.take(query.rows.stride, sizeof(double)))
    cdef double raw[BATCH]
    cdef double best, total
    cdef km_batch* batch
    cdef int64_t row, first
    cdef int i
    for row in range(query.rows.n):
        query.rows.read(0, row, point.values)
        first, best, total, query.labels[row] = 0, 0, 0, 0
        while first < query.source.n:
            batch = query.source.fetch(0, first, NULL, min(<int64_t>query.source.capacity, query.source.n - first))
            query.run.kernels.measure(batch, &point, NULL, NULL, batch.count, raw)
            if first == 0:
                best = raw[0]
            for i in range(batch.count):
                total += raw[i]
                if raw[i] < best:
                    best, query.labels[row] = raw[i], first + i
            first += batch.count
        if not isfinite(total):
            query.source.require_finite_centers()
            if not isfinite(best):
                query.rows.complain()
    return 0
