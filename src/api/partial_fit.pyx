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
from ..online.watch cimport Watch, export_picks, is_review_due
from ..runtime.arena cimport free_since
from ..runtime.arrays cimport FLOAT64, INT32, INT64, Layout, new_matrix, new_vector, read_layout, vector_data
from ..runtime.context cimport Context, new_context, poll_interrupt

cdef enum:
    N_GAUGES = 18  # the struct Gauges, and then those that only Python reads


@cython.no_gc
cdef class StreamLearner:
    """Learns with one set of checked parameters. `given` has the objects that they were made from, by name."""

    cdef Metric metric
    cdef int64_t batch_size
    cdef double decay
    cdef object n_threads
    cdef bint needs_gauges
    cdef tuple names, values
    cdef dict learned  # every call reuses it, under the model's lock

    def __init__(self, str metric, int64_t batch_size, double decay, n_threads, bint needs_gauges, dict given):
        self.metric = metric_named(metric, True)
        self.batch_size, self.decay, self.n_threads, self.needs_gauges = batch_size, decay, n_threads, needs_gauges
        self.names, self.values, self.learned = tuple(given), tuple(given.values()), {"_metric": metric}

    def learn(self, dict state, X):
        """Updates the attributes in `state`, all at once.

        Returns False instead if Python has work to do: a review, or a check of X, the state or a changed parameter.
        """
        cdef Layout rows, model
        cdef Py_ssize_t i
        for i in range(len(self.names)):
            if PyDict_GetItem(state, <object>PyTuple_GetItem(self.names, i)) != PyTuple_GetItem(self.values, i):
                return False
        if not (read_layout(X, &rows) and read_layout(state.get("cluster_centers_"), &model) and rows.d == model.d):
            return False
        cdef Step step = new_step(self, state, X, None, None, model.n)
        if step is None:
            return False
        step.run()
        if not step.stopped:
            step.store(state, self.learned, X)
        return not step.stopped

    def advance(self, dict state, X, names, weights, bint describes):
        """Learns from checked rows, which may be sparse, until a review is due.

        Returns how many rows it has taken, and whether one is due. The labels, sizes and inertia in `state` are valid only
        if none is, and `describes` has asked for them.
        """
        cdef Step step = new_step(self, state, X, names, weights, len(state["cluster_centers_"]))
        if step is None:
            raise ValueError("the model's private attributes have been changed, so it cannot go on learning")
        step.describes = describes
        step.run()
        step.store(state, self.learned, X)
        return step.taken, step.stopped


cdef Step new_step(StreamLearner learner, dict state, X, names, weights, int64_t k):
    """Puts arrays for the results into the learner's attributes. Returns None if `state` is in another form."""
    cdef const double* counts = vector_data(state.get("cluster_weights_"), k)
    cdef const double* lengths = vector_data(state.get("_lengths"), k) if normalizes(learner.metric) else counts
    cdef const double* gauges = vector_data(state.get("_gauges"), N_GAUGES)
    if counts == NULL or lengths == NULL or (gauges == NULL and learner.needs_gauges):
        return None
    cdef Step step = Step.__new__(Step)
    step.data = borrow(X, learner.metric, names, weights, state.get("scale_"))
    cdef const Rows* rows = &step.data.rows
    cdef double cycles = rows.n * sweep_cycles(rows.d, k)
    cdef Context context = new_context(learner.n_threads, cycles + loading_cycles(k, rows.d))
    step.cycles, step.describes = 3 * cycles + k * rows.d, True  # the rows are labelled twice, and move the centers
    step.model = borrow_centers(state["cluster_centers_"], rows)
    step.online = new_online(context, new_centers(context, rows, k, False), learner.batch_size, learner.decay,
                             min(k, <int64_t>state.get("_unfounded", 0)))
    cdef dict learned = learner.learned
    learned["cluster_centers_"] = new_matrix(k, rows.d, FLOAT64, &step.centers)
    learned["cluster_weights_"] = new_vector(k, FLOAT64, &step.counts)
    learned["cluster_sizes_"] = new_vector(k, INT64, &step.sizes)
    learned["labels_"] = new_vector(rows.n, INT32, &step.labels)
    memcpy(step.counts, counts, k * sizeof(double))
    if normalizes(learner.metric):
        learned["_lengths"] = new_vector(k, FLOAT64, &step.lengths)
        memcpy(step.lengths, lengths, k * sizeof(double))
    if gauges != NULL:
        learned["_gauges"] = new_vector(N_GAUGES, FLOAT64, &step.watch.gauges)
        memcpy(step.watch.gauges, gauges, N_GAUGES * sizeof(double))
        step.watch.decay, step.watch.k, step.online.watch = learner.decay, k, &step.watch
    elif "_gauges" in learned:
        del learned["_gauges"]
    return step


@cython.no_gc
@cython.final
cdef class Step:
    """What one call works on without the GIL."""

    cdef Dataset data
    cdef Dataset model
    cdef Online online
    cdef Watch watch
    cdef double cycles
    cdef bint describes  # it ends with the rows' labels, sizes and inertia
    # The results. The pointers are into the new attributes' arrays.
    cdef double* centers
    cdef double* counts
    cdef double* lengths
    cdef int32_t* labels
    cdef int64_t* sizes
    cdef double inertia
    cdef int n_unseeded
    cdef int64_t taken  # rows
    cdef bint stopped  # for a review

    def __dealloc__(self):
        free_since(&self.watch.memory, NULL)

    cdef int run(self) except -1:
        return self.online.context.run(step_work, <void*>self, self.cycles)

    cdef int store(self, dict state, dict learned, X) except -1:
        learned["inertia_"], learned["_unfounded"] = self.inertia, self.n_unseeded
        if self.watch.n_picks == 0:
            return PyDict_Update(state, learned)
        rows, notes = export_picks(&self.watch)
        learned["_sample"] = X.copy() if self.watch.n_picks == self.data.rows.n else X[rows], notes, state.get("_sample")
        try:
            return PyDict_Update(state, learned)
        finally:
            del learned["_sample"]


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
    online.centers.export(step.centers, False)
    step.n_unseeded, step.taken, step.stopped = online.n_unseeded, online.end, is_review_due(online.watch)
    if step.stopped or not step.describes:
        return 0

    online.relabel(step.labels)
    step.inertia = online.inertia(step.labels)
    memset(step.sizes, 0, k * sizeof(int64_t))
    for row in range(rows.n):
        step.sizes[step.labels[row]] += 1
        poll_interrupt(context, row)
    return 0


cdef int raise_bad_count(int64_t center, double count) except -1 with gil:
    raise ValueError(f"the running weight of cluster {center} would be {count}; it must stay finite and 0 or more")
