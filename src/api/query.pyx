"""Queries to a fitted model: the labels, nearest centers, routes, distances and inertia of some rows."""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t

from ..assign.assigner cimport Assigner, new_assigner
from ..assign.few_rows_screen cimport narrow_centers
from ..assign.float32_screen cimport Float32Screen
from ..assign.priced_screen cimport PricedScreen, new_priced_screen
from ..assign.screen cimport ONE_SWEEP, sweep_cycles
from ..assign.screen_choice cimport needs_no_screen, new_float32_screen, screens_few_rows
from ..data.centers cimport Centers, new_centers
from ..data.costs cimport inertia_of, measure_labelled
from ..data.dataset cimport Dataset, borrow, borrow_centers
from ..data.errors cimport raise_nonfinite, require_finite_centers
from ..data.metric cimport distance_of, metric_named
from ..data.reader cimport fetch, read_row
from ..data.referee cimport points_for
from ..data.rows cimport Rows, gives_float32
from ..query.distances cimport Output
from ..query.nearest cimport fill_nearest
from ..query.route cimport fill_routes
from ..query.sparse_transform cimport fill_sparse_distances
from ..query.transform cimport fill_distances
from ..runtime.arena cimport Memory, alloc
from ..runtime.arrays cimport FLOAT32, FLOAT64, INT32, Layout, new_matrix, new_vector, read_layout
from ..runtime.context cimport Context, new_context, poll_interrupt
from ..runtime.kernels cimport km_batch, km_points
from ..runtime.tuning cimport FEW_ROWS


cdef enum Kind:
    LABELS
    INERTIA
    NEAREST
    ROUTES
    ALL_DISTANCES
    OWN_DISTANCES  # to the center of a given label


@cython.no_gc
cdef class Query:
    cdef Context context
    cdef Dataset data
    cdef Dataset model  # the model's centers, read as they are now, because users may edit them between calls
    cdef Centers centers
    cdef Assigner assigner
    cdef Float32Screen screen
    cdef PricedScreen priced
    cdef const double* prices
    cdef double cycles
    cdef Kind kind
    cdef int n_nearest
    cdef int32_t* labels
    cdef Output out
    cdef double inertia


cpdef predict(X, names, centers, scale, str metric, n_threads):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads, None)
    labels = new_vector(query.data.rows.n, INT32, &query.labels)
    execute(query, LABELS)
    return labels


cpdef tuple plain_arguments(dict state, X):
    """The arguments of a query, straight from a model's attributes. None if those, or X, need Python's checks first."""
    cdef Layout rows, model
    with cython.critical_section(state):  # without a GIL, a refit could otherwise come between these reads
        centers, scale, metric = state.get("cluster_centers_"), state.get("scale_"), state.get("_metric")
    n_threads = state.get("n_threads")
    if (metric is None or not (n_threads is None or (type(n_threads) is int and n_threads > 0))
            or not (read_layout(X, &rows) and read_layout(centers, &model) and rows.d == model.d)):
        return None
    return X, None, centers, scale, metric, n_threads


def predict_plain(dict state, X):
    """Does `plain_arguments` and `predict` in one call from Python. Returns None if the former does."""
    arguments = plain_arguments(state, X)
    if arguments is None:
        return None
    X, names, centers, scale, metric, n_threads = arguments
    return predict(X, names, centers, scale, metric, n_threads)


def labels_and_inertia(X, names, centers, scale, str metric, n_threads, weights):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads, weights)
    labels = new_vector(query.data.rows.n, INT32, &query.labels)
    execute(query, INERTIA)
    return labels, query.inertia


def nearest(X, names, centers, scale, str metric, n_threads, int n):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads, None)
    labels = new_matrix(query.data.rows.n, n, INT32, &query.labels)
    distances = new_distances(query, n)
    query.n_nearest = n
    execute(query, NEAREST)
    return labels, distances


def route(X, names, centers, scale, str metric, n_threads, const double[::1] prices):
    """`prices` has a finite number for each center, which is added to the raw distances from it."""
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads, None)
    labels = new_vector(query.data.rows.n, INT32, &query.labels)
    if len(prices) != query.model.rows.n:
        raise ValueError(f"there are {len(prices)} prices for {query.model.rows.n} centers")
    query.prices = &prices[0]
    execute(query, ROUTES)
    return labels


def transform(X, names, centers, scale, str metric, n_threads):
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads, None)
    distances = new_distances(query, query.model.rows.n)
    execute(query, ALL_DISTANCES)
    return distances


def own_distances(X, names, centers, scale, str metric, n_threads, const int32_t[::1] labels):
    """Each row's distance to the center of its label, in float64. The labels must be valid."""
    cdef Query query = new_query(X, names, centers, scale, metric, n_threads, None)
    distances = new_vector(query.data.rows.n, FLOAT64, &query.out.values)
    query.labels = <int32_t*>&labels[0]
    execute(query, OWN_DISTANCES)
    return distances


cdef Query new_query(X, names, centers, scale, str metric, n_threads, weights):
    cdef Query query = Query.__new__(Query)
    query.data = borrow(X, metric_named(metric, False), names, weights, scale)
    cdef const Rows* rows = &query.data.rows
    query.model = borrow_centers(centers, rows)
    query.cycles = (rows.n + FEW_ROWS) * sweep_cycles(rows.d, query.model.rows.n)
    query.context, query.out.float32, query.n_nearest = new_context(n_threads, query.cycles), gives_float32(rows), 1
    return query


cdef object new_distances(Query query, int64_t columns):
    return new_matrix(query.data.rows.n, columns, FLOAT32 if query.out.float32 else FLOAT64, &query.out.values)


cdef int execute(Query query, Kind kind) except -1:
    cdef const Rows* rows = &query.data.rows
    query.kind = kind
    if not (kind == LABELS and needs_no_screen(rows)):
        query.centers = new_centers(query.context, rows, query.model.rows.n, False)
        if kind == NEAREST:
            query.screen = new_float32_screen(query.context, query.centers)
        elif kind == ROUTES:
            query.priced = new_priced_screen(query.context, query.centers)
        elif kind == LABELS or kind == INERTIA:
            query.assigner = new_assigner(query.context, query.centers, ONE_SWEEP, rows.n, 1, None)
    return query.context.run(answer_query, <void*>query, query.cycles)


cdef int answer_query(void* query) except -1 nogil:
    return answer(<Query>query, (<Query>query).context, &(<Query>query).data.rows)


cdef int answer(Query query, Context context, const Rows* rows) except -1 nogil:
    cdef Memory* memory = &context.arena.memory  # the context ends with this call, so no scope is needed
    cdef const Rows* model = &query.model.rows
    cdef Rows narrowed
    cdef int64_t i
    query.model.open(context)
    query.data.open(context)
    if query.kind in (LABELS, INERTIA, NEAREST) and screens_few_rows(rows, model.n, query.n_nearest):
        # Only the centers that can be among some row's nearest are kept, and the labels are mapped back below.
        narrow_centers(context, rows, model, query.n_nearest, &narrowed, memory)
        model = &narrowed
    if query.centers is None:
        label_few_rows(context, rows, model, query.labels)
    else:
        query.centers.load_fixed(model)
        answer_from_centers(query, context, rows)
    if query.out.nonfinite:
        raise_nonfinite(context, rows)
    if model.index != NULL:
        for i in range(rows.n * query.n_nearest):
            query.labels[i] = model.index[query.labels[i]]
    return 0


cdef int answer_from_centers(Query query, Context context, const Rows* rows) except -1 nogil:
    cdef double* distances = <double*>query.out.values
    cdef int32_t* labels = query.labels
    cdef int64_t row
    if query.kind == ALL_DISTANCES and rows.sparse:
        return fill_sparse_distances(context, rows, query.centers, &query.out)
    if query.kind == ALL_DISTANCES:
        return fill_distances(context, rows, query.centers, &query.out)
    if query.kind == NEAREST:
        return fill_nearest(context, query.screen, query.n_nearest, labels, &query.out)
    if query.kind == ROUTES:
        return fill_routes(query.priced, query.prices, labels)
    if query.kind == OWN_DISTANCES:
        measure_labelled(context, rows, &query.centers.points, labels, distances)
        for row in range(rows.n):
            distances[row] = distance_of(rows.metric, distances[row])
            poll_interrupt(context, row)
        return 0
    if query.kind == INERTIA:
        query.data.find_zero_rows(context)
    query.assigner.allocate(rows)
    query.assigner.restart(labels, 0, rows.n)
    query.assigner.sweep()
    if query.kind == INERTIA:
        query.inertia = inertia_of(context, rows, &query.centers.points, labels)
    return 0


cdef int label_few_rows(Context context, const Rows* rows, const Rows* model, int32_t* labels) except -1 nogil:
    """Labels a few rows by the referee alone. The roles are swapped: the centers are the batch, and a row is the point."""
    cdef km_points point = points_for(rows, <double*>alloc(&context.arena.memory, rows.stride, sizeof(double)), NULL)
    cdef double best, total
    cdef km_batch* batch
    cdef int64_t row, first
    cdef int i
    for row in range(rows.n):
        read_row(context, rows, 0, row, point.values)
        first, best, total, labels[row] = 0, INFINITY, 0, 0
        while first < model.n:
            batch = fetch(context, model, 0, first, NULL, model.n - first)
            i = context.kernels.closest(batch, &point, &best, &total)
            if i >= 0:
                labels[row] = first + i
            first += batch.count
        if not isfinite(total):
            require_finite_centers(context, model)
            if not isfinite(best):
                raise_nonfinite(context, rows)
    return 0
