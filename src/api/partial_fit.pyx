"""One call of `partial_fit`. It works on copies, so a call that fails changes nothing."""

cimport cython
from cpython.dict cimport PyDict_GetItem, PyDict_Update
from cpython.tuple cimport PyTuple_GetItem
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from ..assign.screen cimport sweep_cycles
from ..data.centers cimport loading_cycles, new_centers
from ..data.dataset cimport Dataset, borrow, borrow_centers
from ..data.metric cimport Metric, metric_named, normalizes
from ..data.rows cimport Rows
from ..online.online cimport Online, new_online
from ..runtime.arrays cimport FLOAT64, INT32, INT64, Layout, new_matrix, new_vector, read_layout, vector_data
from ..runtime.context cimport Context, new_context, poll_interrupt


@cython.no_gc
cdef class StreamLearner:
    """Learns with one set of checked parameters. `given` has the objects that they were made from, by name."""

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
        """Updates the attributes in `state`, all at once. `checked` says that Python has checked X, which may be sparse.

        Returns False instead if Python must check something first: the form of X or of the state, or a changed parameter.
        """
        cdef Layout rows, model
        cdef Py_ssize_t i
        for i in range(len(self.names)):
            if PyDict_GetItem(state, <object>PyTuple_GetItem(self.names, i)) != PyTuple_GetItem(self.values, i):
                return False
        centers = state.get("cluster_centers_")
        if checked:
            rows.n, rows.d = X.shape
        if not ((checked or read_layout(X, &rows)) and read_layout(centers, &model) and rows.d == model.d):
            return False
        cdef int64_t k = model.n
        cdef const double* counts = vector_data(state.get("cluster_weights_"), k)
        cdef const double* lengths = vector_data(state.get("_lengths"), k) if normalizes(self.metric) else counts
        if counts == NULL or lengths == NULL or "_waiting" in state:
            return False

        cdef Step step = Step.__new__(Step)
        cdef double cycles = rows.n * sweep_cycles(rows.d, k)
        cdef Context context = new_context(self.n_threads, cycles + loading_cycles(k, rows.d))
        step.data = borrow(X, self.metric, names, weights, state.get("scale_"))
        step.model = borrow_centers(centers, &step.data.rows)
        step.online = new_online(context, new_centers(context, &step.data.rows, k, False), self.batch_size, self.decay,
                                 min(k, <int64_t>state.get("_unfounded", 0)))
        cdef dict learned = self.learned  # every call reuses it, under the model's lock
        learned["cluster_centers_"] = new_matrix(k, rows.d, FLOAT64, &step.centers)
        learned["cluster_weights_"] = new_vector(k, FLOAT64, &step.counts)
        learned["cluster_sizes_"] = new_vector(k, INT64, &step.sizes)
        learned["labels_"] = new_vector(rows.n, INT32, &step.labels)
        memcpy(step.counts, counts, k * sizeof(double))
        if normalizes(self.metric):
            learned["_lengths"] = new_vector(k, FLOAT64, &step.lengths)
            memcpy(step.lengths, lengths, k * sizeof(double))

        context.run(step_work, <void*>step, 3 * cycles + k * rows.d)  # the rows are labelled twice, and move the centers
        learned["inertia_"], learned["_unfounded"] = step.inertia, step.n_unseeded
        PyDict_Update(state, learned)
        return True


@cython.no_gc
cdef class Step:
    """What one call works on without the GIL."""

    cdef Dataset data
    cdef Dataset model
    cdef Online online
    # The results. The pointers are into the new attributes' arrays.
    cdef double* centers
    cdef double* counts
    cdef double* lengths
    cdef int32_t* labels
    cdef int64_t* sizes
    cdef double inertia
    cdef int n_unseeded


cdef int step_work(void* step) except -1 nogil:
    return take_step(<Step>step, (<Step>step).online.context, (<Step>step).online, &(<Step>step).data.rows)


cdef int take_step(Step step, Context context, Online online, const Rows* rows) except -1 nogil:
    cdef int64_t k = step.model.rows.n, row, c
    step.model.open(context)
    step.data.open(context)
    step.data.find_zero_rows(context)  # no other scan is needed, since the referee meets every value that is not finite
    # The centers are moved in the result's own array, unless they need padding or a fast screen may read past their end.
    cdef bint in_place = rows.d == rows.stride and (online.assigner is None or online.assigner.fast is None)
    online.centers.allocate(step.centers if in_place else NULL)
    online.centers.load(&step.model.rows, 0)
    online.allocate(rows, step.counts, step.lengths)
    online.learn(<int32_t*>memset(step.labels, -1, rows.n * sizeof(int32_t)))
    for c in range(k):
        if not 0 <= step.counts[c] < INFINITY:
            raise_bad_count(c, step.counts[c])

    online.relabel(step.labels)
    step.inertia, step.n_unseeded = online.inertia(step.labels), online.n_unseeded
    online.centers.export(step.centers, False)
    memset(step.sizes, 0, k * sizeof(int64_t))
    for row in range(rows.n):
        step.sizes[step.labels[row]] += 1
        poll_interrupt(context, row)
    return 0


cdef int raise_bad_count(int64_t center, double count) except -1 with gil:
    raise ValueError(f"the running weight of cluster {center} would be {count}; it must stay finite and 0 or more")
