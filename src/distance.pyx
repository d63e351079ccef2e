"""The referee at work: deciding among candidates, and adding up the inertia. kernels/referee.h defines its distance."""

from libc.math cimport INFINITY, fabs, isfinite

from .kernels cimport KM_TILE, batch_of, ceil_div
from .metric cimport Metric, cost_of
from .rows cimport weight_of
from .run cimport Allocation


cdef extern from * nogil:
    int lowest_bit "__builtin_ctz"(uint32_t bits)

cdef enum:
    PAIRS = 256  # measured at a time
    SPAN_BATCHES = 8  # in a task, and in each partial sum of the inertia


cdef void judge(Rows rows, const km_batch* batch, const km_points* points, int k, const uint32_t* rows_of,
                const int32_t* rank, int n, int32_t* labels, double* raw) noexcept nogil:
    """Gives each row of a tile its n nearest points, nearest first, among those whose `rows_of` has the row's bit."""
    cdef int32_t row[PAIRS + KM_TILE]
    cdef int32_t point[PAIRS + KM_TILE]
    cdef double measured[PAIRS + KM_TILE]
    cdef int held[KM_TILE]
    cdef int64_t at
    cdef uint32_t bits
    cdef int c, i, count = 0
    for i in range(batch.count):
        held[i] = 0
    for c in range(k):
        bits = rows_of[c]
        while bits:
            row[count], point[count] = lowest_bit(bits), c
            count += 1
            bits &= bits - 1
        if count >= PAIRS or c == k - 1:
            measure(rows, batch, points, row, point, count, measured)
            for i in range(count):
                at = <int64_t>row[i] * n
                admit(labels + at, raw + at, &held[row[i]], n, point[i], measured[i], rank)
            count = 0
    for i in range(batch.count):
        sort_heap(labels + <int64_t>i * n, raw + <int64_t>i * n, n, rank)


cdef inline void admit(int32_t* labels, double* raw, int* held, int n, int32_t center, double distance,
                       const int32_t* rank) noexcept nogil:
    """Keeps the n nearest so far. Once there are n, they form a heap with the farthest on top."""
    cdef int at
    if held[0] < n:
        labels[held[0]], raw[held[0]] = center, distance
        held[0] += 1
        if held[0] == n:
            for at in range(n // 2 - 1, -1, -1):
                sink(labels, raw, n, at, labels[at], raw[at], rank)
    elif nearer(distance, center, raw[0], labels[0], rank):
        sink(labels, raw, n, 0, center, distance, rank)


cdef inline void sink(int32_t* labels, double* raw, int n, int64_t at, int32_t center, double distance,
                      const int32_t* rank) noexcept nogil:
    cdef int64_t child = 2 * at + 1
    while child < n:
        if child + 1 < n:
            child += nearer(raw[child], labels[child], raw[child + 1], labels[child + 1], rank)
        if not nearer(distance, center, raw[child], labels[child], rank):
            break
        labels[at], raw[at] = labels[child], raw[child]
        at, child = child, 2 * child + 1
    labels[at], raw[at] = center, distance


cdef inline void sort_heap(int32_t* labels, double* raw, int n, const int32_t* rank) noexcept nogil:
    cdef int32_t center
    cdef double distance
    cdef int last
    for last in range(n - 1, 0, -1):
        center, distance = labels[last], raw[last]
        labels[last], raw[last] = labels[0], raw[0]
        sink(labels, raw, last, 0, center, distance, rank)


cdef int32_t closest(Rows rows, const double* point, const km_points* points, int k, double* raw) noexcept nogil:
    """The first of k points that is nearest to one more, and its raw distance."""
    cdef const char* row[PAIRS]
    cdef km_batch batch = batch_of(&row[0], 0, rows.d)
    cdef km_points single = rows.points(<double*>point)
    cdef int64_t first = 0, best = 0, i = 0
    cdef double total = 0
    while rows.metric.unit and point[i] == 0:
        i += 1
        if i == rows.d:
            raw[0] = 2  # a zero row is at right angles to everything
            return 0
    raw[0] = INFINITY
    while first < k:
        batch.count = min(<int64_t>PAIRS, k - first)
        for i in range(batch.count):
            row[i] = <const char*>(points.values + (first + i) * points.stride)
        i = rows.run.kernels.closest(&batch, &single, raw, &total)
        best = first + i if i >= 0 else best
        first += PAIRS
    return best


# A pass over all rows that measures each against the point of its label.
cdef struct Labelled:
    void* rows
    const km_points* points
    const int32_t* labels
    double* raw  # for each row, or NULL
    double* cost  # for each span, or NULL


cdef void labelled_task(void* context, int64_t span, int thread) noexcept nogil:
    measure_span(<Rows>(<Labelled*>context).rows, <Labelled*>context, span, thread)


cdef void measure_span(Rows rows, Labelled* job, int64_t span, int thread) noexcept nogil:
    cdef int64_t start = span * SPAN_BATCHES * rows.capacity
    cdef int64_t end = min(rows.n, start + SPAN_BATCHES * rows.capacity)
    cdef double scratch[PAIRS]
    cdef double cost = 0, weight
    cdef Metric metric = rows.metric
    cdef double* raw
    cdef km_batch* batch
    cdef int i
    while start < end:
        batch = rows.fetch(thread, start, NULL, min(<int64_t>rows.capacity, end - start))
        raw = job.raw + start if job.raw != NULL else scratch
        measure(rows, batch, job.points, NULL, job.labels + start, batch.count, raw)
        if job.cost != NULL:
            for i in range(batch.count if metric.unit else 0):
                raw[i] = cost_of(metric, raw[i])
            for i in range(batch.count if rows.weight != NULL or rows.has_zero_rows else 0):
                weight = weight_of(rows, start + i)
                raw[i] = weight * raw[i] if weight > 0 else 0
            cost += rows.run.kernels.savings(raw, NULL, NULL, batch.count, NULL, 0)
        start += batch.count
    if job.cost != NULL:
        job.cost[span] = cost


cdef int measure_all(Rows rows, Labelled* job) except -1 nogil:
    return rows.run.spread(labelled_task, job, ceil_div(rows.n, SPAN_BATCHES * rows.capacity), rows.n * (6 + rows.d / 3.0))


cdef int measure_labelled(Rows rows, const km_points* points, const int32_t* labels, double* raw) except -1 nogil:
    """Each row's raw distance to the point of its label."""
    cdef Labelled job = Labelled(<void*>rows, points, labels, raw, NULL)
    return measure_all(rows, &job)


cdef double inertia_of(Rows rows, const km_points* points, const int32_t* labels) except -1 nogil:
    """The weighted cost of all rows, added in an order that depends only on the shape of the input."""
    cdef int64_t spans = ceil_div(rows.n, SPAN_BATCHES * rows.capacity), span
    cdef double few[64]
    cdef Allocation* mark = rows.run.mark() if spans > 64 else NULL
    cdef Labelled job = Labelled(<void*>rows, points, labels, NULL, &few[0])
    cdef double total = 0, lost = 0, before
    if spans > 64:
        job.cost = <double*>rows.run.take(spans, sizeof(double))
    measure_all(rows, &job)
    for span in range(spans):
        before, total = total, total + job.cost[span]
        lost += min(before, job.cost[span]) - (total - max(before, job.cost[span]))
    if spans > 64:
        rows.run.release(mark)
    if not isfinite(total):
        rows.complain()
    return fabs(total + lost)
