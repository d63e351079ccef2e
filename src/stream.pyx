"""One call of `partial_fit`. It works on copies, so a call that fails changes nothing."""

cimport cython
from cpython.dict cimport PyDict_GetItem, PyDict_Update
from cpython.tuple cimport PyTuple_GetItem
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from .arrays cimport FLOAT64, INT32, INT64, Layout, describe, new_matrix, new_vector, vector_data
from .centers cimport centers_for, loading_cycles
from .distance cimport inertia_of
from .machine cimport FloatMode, occupy, restore_floats, standard_floats
from .metric cimport Metric, metric_named
from .online cimport Online, online_for
from .rows cimport Rows, borrow, borrow_points
from .run cimport heed, new_run
from .survey cimport survey
from .tile_screen cimport tile_cycles
from .tuning cimport CYCLES_WITH_GIL


@cython.final
@cython.no_gc
cdef class Pace:
    """A stream's checked parameters. `given` holds the objects that they were made from, by name."""

    cdef Metric metric
    cdef int64_t batch_size
    cdef double decay
    cdef object n_threads
    cdef tuple names, values
    cdef dict learned

    def __init__(self, str metric, int64_t batch_size, double decay, n_threads, dict given):
        self.metric = metric_named(metric, True)
        self.batch_size, self.decay, self.n_threads = batch_size, decay, n_threads
        self.names, self.values, self.learned = tuple(given), tuple(given.values()), {"_metric": metric}

    def learn(self, dict state, X, names, weights, bint checked=False):
        """Updates the attributes in `state`, all at once.

        Answers False instead if anything needs a closer look first: the form of X or of the state, or a parameter.
        """
        cdef Layout rows, source
        cdef Py_ssize_t i
        for i in range(len(self.names)):
            if PyDict_GetItem(state, <object>PyTuple_GetItem(self.names, i)) != PyTuple_GetItem(self.values, i):
                return False
        centers = state.get("cluster_centers_")
        if checked:
            rows.n, rows.d = X.shape
        if not ((checked or describe(X, &rows)) and describe(centers, &source) and rows.d == source.d):
            return False
        if "_waiting" in state:
            return False
        cdef const double* counts = vector_data(state.get("cluster_weights_"), source.n)
        cdef const double* lengths = vector_data(state.get("_lengths"), source.n) if self.metric.unit else counts
        if counts == NULL or lengths == NULL:
            return False

        cdef Step step = Step.__new__(Step)
        step.rows = borrow(X, self.metric, names)
        step.source = borrow_points(centers, step.rows, state.get("scale_"))
        cdef double cycles = rows.n * tile_cycles(rows.d, source.n)
        step.rows.run = step.source.run = new_run(self.n_threads, cycles + loading_cycles(source.n, rows.d))
        step.rows.weigh(weights)
        step.online = online_for(centers_for(step.rows), source.n, self.batch_size, self.decay)
        step.online.unfounded = min(source.n, <int64_t>state.get("_unfounded", 0))
        cdef dict learned = self.learned  # used again and again, under the model's lock
        learned["cluster_centers_"] = new_matrix(source.n, rows.d, FLOAT64, &step.centers)
        learned["cluster_weights_"] = new_vector(source.n, FLOAT64, &step.counts)
        learned["cluster_sizes_"] = new_vector(source.n, INT64, &step.sizes)
        learned["labels_"] = new_vector(rows.n, INT32, &step.labels)
        memcpy(step.counts, counts, source.n * sizeof(double))
        if self.metric.unit:
            learned["_lengths"] = new_vector(source.n, FLOAT64, &step.lengths)
            memcpy(step.lengths, lengths, source.n * sizeof(double))

        cdef FloatMode mode = standard_floats()
        try:
            if 3 * cycles + source.n * rows.d < CYCLES_WITH_GIL:
                take_step(step)
            else:
                with nogil:
                    occupy(1)
                    try:
                        take_step(step)
                    finally:
                        occupy(-1)
        finally:
            restore_floats(mode)
        learned["inertia_"] = step.inertia
        learned["_unfounded"] = step.online.unfounded
        PyDict_Update(state, learned)
        return True


@cython.final
@cython.no_gc
cdef class Step:
    cdef Rows rows
    cdef Rows source
    cdef Online online
    cdef double* centers
    cdef double* counts
    cdef double* lengths
    cdef int32_t* labels
    cdef int64_t* sizes
    cdef double inertia


cdef int take_step(Step step) except -1 nogil:
    cdef int64_t k = step.source.n, row, c
    step.rows.open()
    step.source.open()
    if step.rows.metric.unit:  # otherwise the referee will come upon any value that is not finite
        survey(step.rows)
    # The centers are moved in the new array itself, unless they need padding: the group screen reads past their end.
    step.online.centers.published = step.centers
    step.online.centers.lent = step.rows.d == step.rows.stride and (step.online.assigner is None
                                                                    or step.online.assigner.groups is None)
    step.online.centers.allocate(k)
    step.online.centers.load(step.source, 0)
    step.online.allocate(step.counts, step.lengths)
    memset(step.labels, -1, step.rows.n * sizeof(int32_t))
    step.online.learn(step.labels)
    for c in range(k):
        if not 0 <= step.counts[c] < INFINITY:
            reject_count(c, step.counts[c])

    step.online.relabel(step.labels)
    step.inertia = inertia_of(step.rows, &step.online.centers.points, step.labels)
    step.online.centers.export(step.centers, False)
    memset(step.sizes, 0, k * sizeof(int64_t))
    for row in range(step.rows.n):
        step.sizes[step.labels[row]] += 1
        heed(step.rows.run, row)
    return 0


cdef int reject_count(int64_t center, double count) except -1 with gil:
    raise ValueError(f"the running weight of cluster {center} would be {count}; it must stay finite and 0 or more")
