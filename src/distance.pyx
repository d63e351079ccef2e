"""The referee at work: deciding among candidates, and adding up the inertia. kernels/referee.h defines its distance."""

from libc.math cimport INFINITY, fabs, isfinite
from libc.stdint cimport int64_t

from .arena cimport Scope, close_scope, open_scope, take
from .faults cimport complain
from .kernels cimport KM_BATCH, add_carefully, batch_of, ceil_div
from .metric cimport AT_RIGHT_ANGLES, cost_of, distance_of
from .ordering cimport Entry, sort_entries
from .rows cimport weight_of


cdef enum:
    SPAN_BATCHES = 8  # in a task, and in each partial sum of the inertia


cdef void judge(Rows rows, const km_batch* batch, int row, const km_points* points, const int32_t* candidates,
                int count, const int32_t* rank, int n, int32_t* labels, double* raw, double* scratch) noexcept nogil:
    """Gives a row its n nearest among some points, nearest first. `scratch` has room for 3 * (count + 8).

    Candidates come in ascending order, which settles ties if n is above 1. If a distance is NaN, all are.
    """
    cdef int64_t* place = <int64_t*>(scratch + count + 8)
    cdef Entry* entries = <Entry*>place
    cdef int best = 0, i
    rows.run.kernels.measure_row(batch, row, points, candidates, count, scratch)
    for i in range(count if batch.unit != NULL and batch.unit[row] == 0 else 0):
        scratch[i] = AT_RIGHT_ANGLES
    if n == 1:
        for i in range(1, count):
            best = i if nearer(scratch[i], candidates[i], scratch[best], candidates[best], rank) else best
        labels[0], raw[0] = candidates[best], scratch[best]
    elif scratch[0] != scratch[0]:
        for i in range(n):
            raw[i] = scratch[0]
    elif count <= KM_BATCH:
        rows.run.kernels.places(scratch, count, place)
        for i in range(count):
            if place[i] < n:
                labels[place[i]], raw[place[i]] = candidates[i], scratch[i]
    else:
        for i in range(count):
            entries[i] = Entry(scratch[i], candidates[i])
        sort_entries(entries, count)
        for i in range(n):
            labels[i], raw[i] = entries[i].index, entries[i].key


cdef int32_t closest(Rows rows, const double* point, const km_points* points, int k, double* raw) noexcept nogil:
    """The first of k points that is nearest to one more, and its raw distance."""
    cdef const char* row[KM_BATCH]
    cdef km_batch batch = batch_of(&row[0], 0, rows.d)
    cdef km_points single = rows.points(<double*>point)
    cdef int64_t first = 0, best = 0, i = 0
    cdef double total = 0
    while rows.metric.unit and point[i] == 0:
        i += 1
        if i == rows.d:
            raw[0] = AT_RIGHT_ANGLES
            return 0
    raw[0] = INFINITY
    while first < k:
        batch.count = min(<int64_t>KM_BATCH, k - first)
        for i in range(batch.count):
            row[i] = <const char*>(points.values + (first + i) * points.stride)
        i = rows.run.kernels.closest(&batch, &single, raw, &total)
        best = first + i if i >= 0 else best
        first += KM_BATCH
    return best


cdef int32_t closest_to_row(Rows rows, int64_t row, const km_points* points, int k, double* raw) noexcept nogil:
    """The same for a row as it is stored."""
    cdef km_batch* batch = rows.fetch(0, row, NULL, 1)
    cdef int32_t best = 0, point
    cdef double distance = 0
    raw[0] = INFINITY
    for point in range(k):
        measure(rows, batch, points, NULL, &point, 1, &distance)
        if distance < raw[0]:
            best, raw[0] = point, distance
    return best


# A pass over all rows that measures each against the point of its label.
cdef struct Labelled:
    void* rows
    const km_points* points
    const int32_t* labels
    double* raw  # for each row, or NULL
    Costs* costs  # for each span, or NULL
    double reach


cdef void labelled_task(void* context, int64_t span, int thread) noexcept nogil:
    measure_span(<Rows>(<Labelled*>context).rows, <Labelled*>context, span, thread)


cdef void measure_span(Rows rows, Labelled* job, int64_t span, int thread) noexcept nogil:
    cdef int64_t start = span * SPAN_BATCHES * rows.capacity
    cdef int64_t end = min(rows.n, start + SPAN_BATCHES * rows.capacity)
    cdef double scratch[KM_BATCH]
    cdef Costs costs = Costs(0, 0, 0, 0, 0)
    cdef double* raw
    cdef km_batch* batch
    while start < end:
        batch = rows.fetch(thread, start, NULL, min(<int64_t>rows.capacity, end - start))
        raw = job.raw + start if job.raw != NULL else scratch
        measure(rows, batch, job.points, NULL, job.labels + start, batch.count, raw)
        if job.costs != NULL:
            add_batch(rows, start, batch.count, raw, job.reach, &costs)
        start += batch.count
    if job.costs != NULL:
        job.costs[span] = costs


cdef inline void add_batch(Rows rows, int64_t start, int count, double* raw, double reach, Costs* costs) noexcept nogil:
    """Turns the raw distances into costs, and adds them up."""
    cdef double weighted[KM_BATCH]
    cdef double* shares = raw  # of the inertia
    cdef Metric metric = rows.metric
    cdef double weight
    cdef int i
    if metric.unit:
        for i in range(count):
            raw[i] = cost_of(metric, raw[i])
    if rows.weight != NULL or rows.has_zero_rows:
        shares = weighted
        for i in range(count):
            weight = weight_of(rows, start + i)
            raw[i] = raw[i] if weight > 0 else 0
            shares[i] = weight * raw[i]
    costs.inertia += rows.run.kernels.total(shares, NULL, count)
    if reach == 0:
        return
    cdef Costs batch = Costs(inertia=0, beyond=0, worst=rows.run.kernels.largest(shares, count), farthest=0, squares=0)
    batch.farthest = batch.worst if shares == raw else rows.run.kernels.largest(raw, count)
    if 1e-100 < batch.farthest < 1e100 and 1e-100 < batch.worst < 1e100:
        batch.squares = rows.run.kernels.total(shares, raw, count) / batch.farthest
    elif batch.farthest > 0:
        for i in range(count):
            batch.squares += shares[i] * (raw[i] / batch.farthest)
    if batch.farthest > reach:
        for i in range(count):
            if raw[i] > reach:
                batch.beyond += weight_of(rows, start + i) * (raw[i] - reach)
    add_details(costs, batch)


cdef inline void add_details(Costs* costs, Costs more) noexcept nogil:
    """All but the inertia."""
    cdef double farthest = max(costs.farthest, more.farthest)
    if farthest > 0:
        costs.squares = costs.squares * (costs.farthest / farthest) + more.squares * (more.farthest / farthest)
    costs.beyond, costs.worst, costs.farthest = costs.beyond + more.beyond, max(costs.worst, more.worst), farthest


cdef int measure_all(Rows rows, Labelled* job) except -1 nogil:
    return rows.run.spread(labelled_task, job, ceil_div(rows.n, SPAN_BATCHES * rows.capacity),
                           rows.n * (6 + rows.d / 3.0))


cdef int measure_labelled(Rows rows, const km_points* points, const int32_t* labels, double* raw) except -1 nogil:
    """Each row's raw distance to the point of its label."""
    cdef Labelled job = Labelled(<void*>rows, points, labels, raw, NULL, 0)
    return measure_all(rows, &job)


cdef int add_costs(Rows rows, const km_points* points, const int32_t* labels, double reach, Costs* costs) except -1 nogil:
    """Over all rows, in an order that depends only on the shape of the input. A `reach` of 0 asks for the inertia alone."""
    cdef int64_t spans = ceil_div(rows.n, SPAN_BATCHES * rows.capacity), span
    cdef Scope scope = open_scope(&rows.run.arena)
    cdef Labelled job = Labelled(<void*>rows, points, labels, NULL, <Costs*>take(scope.memory, spans, sizeof(Costs)), reach)
    cdef Costs whole = Costs(0, 0, 0, 0, 0)
    cdef double lost = 0
    measure_all(rows, &job)
    for span in range(spans):
        add_carefully(&whole.inertia, &lost, job.costs[span].inertia)
        add_details(&whole, job.costs[span])
    close_scope(&scope)
    if not isfinite(whole.inertia):
        complain(rows)
    whole.inertia = fabs(whole.inertia + lost)
    costs[0] = whole
    return 0


cdef bint write_distances(Metric metric, double* raw, int64_t count, void* out, int64_t at, bint float32) noexcept nogil:
    """Puts raw distances into an array, as users see them. Returns whether all were finite."""
    cdef int64_t exponents = 0, c
    for c in range(count):
        exponents |= (<int64_t*>raw)[c] + (<int64_t>1 << 52) | (<int64_t*>raw)[c]  # a full exponent carries into the sign
    if float32:
        for c in range(count):
            (<float*>out)[at + c] = <float>distance_of(metric, raw[c])
    else:
        for c in range(count):
            (<double*>out)[at + c] = distance_of(metric, raw[c])
    return exponents >= 0
