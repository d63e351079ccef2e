"""Questions to a fitted model: labels, nearest centers, distances and inertia of some rows."""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t

from .arena cimport Scope, close_scope, memory_of, open_scope, take
from .arrays cimport FLOAT32, FLOAT64, INT32, Layout, describe, new_matrix, new_vector
from .assign cimport ONCE, RANKING, Assigner, assigner_for
from .centers cimport Centers, centers_for
from .distance cimport inertia_of, measure_labelled
from .faults cimport complain, require_finite_centers
from .glance cimport narrow_down, worth_a_glance
from .kernels cimport km_batch, km_points
from .machine cimport FloatMode, occupy, restore_floats, standard_floats
from .metric cimport distance_of, metric_named
from .nearest cimport fill_nearest
from .rows cimport Rows, borrow, borrow_points, gives_float32
from .run cimport Run, heed, new_run
from .sparse_transform cimport fill_sparse_distances
from .survey cimport survey
from .tile_screen cimport tile_cycles
from .transform cimport fill_distances
from .tuning cimport CYCLES_WITH_GIL, FEW_ROWS

cdef enum Question:
    LABELS
    INERTIA
    NEAREST
    DISTANCES
    LABELLED  # the distance to the center of a given label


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
    return labels_for(query)


cpdef tuple plain_question(dict state, X):
    """The arguments of a query, straight from a model's attributes; None if they or X need a closer look first."""
    cdef Layout rows, source
    with cython.critical_section(state):  # or without a GIL, a refit could come between them
        centers, scale, metric = state.get("cluster_centers_"), state.get("scale_"), state.get("_metric")
    n_threads = state.get("n_threads")
    if (metric is None or not (n_threads is None or (type(n_threads) is int and n_threads > 0))
            or not (describe(X, &rows) and describe(centers, &source) and rows.d == source.d)):
        return None
    return X, None, centers, scale, metric, n_threads


def predict_plain(dict state, X):
    """`predict` for a plain question, in one call; otherwise None."""
    question = plain_question(state, X)
    if question is None:
        return None
    X, names, centers, scale, metric, n_threads = question
    return labels_for(new_query(X, names, centers, scale, metric, n_threads))


cdef object labels_for(Query query):
    labels = new_vector(query.rows.n, INT32, &query.labels)
    ask(query, LABELS)
    return labels


def inertia(X, names, centers, scale, str metric, n_threads, weights):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    query.rows.weigh(weights)
    ask(query, INERTIA)
    return query.inertia


def nearest(X, names, centers, scale, str metric, n_threads, int n):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    labels = new_matrix(query.rows.n, n, INT32, &query.labels)
    distances = new_matrix(query.rows.n, n, FLOAT32 if query.float32 else FLOAT64, &query.distances)
    query.n_nearest = n
    ask(query, NEAREST)
    return labels, distances


def transform(X, names, centers, scale, str metric, n_threads):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    distances = new_matrix(query.rows.n, query.source.n, FLOAT32 if query.float32 else FLOAT64, &query.distances)
    ask(query, DISTANCES)
    return distances


def labelled(X, names, centers, scale, str metric, n_threads, const int32_t[::1] labels):
    """`labels` has a valid one for each row."""
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads)
    distances = new_vector(query.rows.n, FLOAT64, &query.distances)
    query.labels = <int32_t*>&labels[0]
    ask(query, LABELLED)
    return distances


cdef Query new_query(X, names, centers, scale, str metric, n_threads):
    cdef Query query = Query.__new__(Query)
    query.rows = borrow(X, metric_named(metric, False), names)
    query.source = borrow_points(centers, query.rows, scale)
    query.cycles = (query.rows.n + FEW_ROWS) * tile_cycles(query.rows.d, query.source.n)
    query.run = query.rows.run = query.source.run = new_run(n_threads, query.cycles)
    query.float32 = gives_float32(query.rows)
    query.n_nearest = 1
    return query


cdef int ask(Query query, Question question) except -1:
    if question != LABELS or query.rows.n > FEW_ROWS or query.rows.metric.unit or query.rows.sparse:
        query.centers = centers_for(query.rows)
        if question != DISTANCES and question != LABELLED:
            query.assigner = assigner_for(query.centers, query.source.n, query.rows.n,
                                          RANKING if question == NEAREST else ONCE, None)
    cdef FloatMode mode = standard_floats()
    try:
        if query.cycles < CYCLES_WITH_GIL:
            return answer(query, question)
        with nogil:
            occupy(1)
            try:
                return answer(query, question)
            finally:
                occupy(-1)
    finally:
        restore_floats(mode)


cdef int answer(Query query, Question question) except -1 nogil:
    cdef int64_t i
    query.rows.open()
    query.source.open()
    if question != DISTANCES and question != LABELLED and worth_a_glance(query.rows, query.source, query.n_nearest):
        narrow_down(query.rows, query.source, query.n_nearest)
    if query.centers is None:
        label_few(query)
    else:
        consult_centers(query, question)
    for i in range(query.rows.n * query.n_nearest if query.source.index != NULL else 0):
        query.labels[i] = query.source.index[query.labels[i]]
    return 0


cdef int consult_centers(Query query, Question question) except -1 nogil:
    query.centers.read(query.source)
    if question == DISTANCES and query.rows.sparse:
        return fill_sparse_distances(query.centers, query.distances, query.float32)
    if question == DISTANCES:
        return fill_distances(query.centers, query.distances, query.float32)
    if question == LABELLED:
        return measure_own(query, <double*>query.distances)
    if question == NEAREST:
        return fill_nearest(query.assigner, query.n_nearest, query.labels, query.distances, query.float32)
    query.assigner.allocate(1)
    if question == INERTIA:
        query.labels = <int32_t*>take(memory_of(&query.run.arena, <void*>query, sizeof(Query)),
                                      query.rows.n, sizeof(int32_t))
        if query.rows.metric.unit:
            survey(query.rows)
    query.assigner.restart(query.labels, 0, query.rows.n)
    query.assigner.sweep()
    if question == INERTIA:
        query.inertia = inertia_of(query.rows, &query.centers.points, query.labels)
    return 0


cdef int measure_own(Query query, double* distances) except -1 nogil:
    cdef int64_t row
    measure_labelled(query.rows, &query.centers.points, query.labels, distances)
    for row in range(query.rows.n):
        distances[row] = distance_of(query.rows.metric, distances[row])
        heed(query.run, row)
    return 0


cdef int label_few(Query query) except -1 nogil:
    """The referee alone, with the parts swapped: the centers are read in place, and measured against each row."""
    cdef Scope scope = open_scope(&query.run.arena)
    cdef km_points point = query.rows.points(<double*>take(scope.memory, query.rows.stride, sizeof(double)))
    cdef double best, total
    cdef km_batch* batch
    cdef int64_t row, first
    cdef int i
    for row in range(query.rows.n):
        query.rows.read(0, row, point.values)
        first, best, total, query.labels[row] = 0, INFINITY, 0, 0
        while first < query.source.n:
            batch = query.source.fetch(0, first, NULL, min(<int64_t>query.source.capacity, query.source.n - first))
            i = query.run.kernels.closest(batch, &point, &best, &total)
            if i >= 0:
                query.labels[row] = first + i
            first += batch.count
        if not isfinite(total):
            require_finite_centers(query.source)
            if not isfinite(best):
                complain(query.rows)
    close_scope(&scope)
    return 0
