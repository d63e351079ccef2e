"""Measuring each row against the center of its label, and adding up the inertia."""

from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t

from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div, compensated_add
from ..runtime.kernels cimport KM_BATCH, km_batch
from .errors cimport raise_nonfinite
from .metric cimport Metric, cost_of
from .reader cimport fetch
from .referee cimport measure
from .rows cimport all_weigh_one, weight_of

cdef enum:
    BATCHES_PER_SPAN = 8  # a span of rows is one task, and one partial sum of the inertia

cdef extern from *:
    # Costs between 1 / SQUARABLE and SQUARABLE can be multiplied by each other without leaving float64's range.
    const double SQUARABLE "1e100"


cdef struct CostPass:
    const Rows* rows
    const km_points* points
    const int32_t* labels
    double* raw  # gets each row's raw distance, or is NULL
    Costs* costs  # gets each span's costs, or is NULL
    double threshold


cdef int measure_labelled(Context context, const Rows* rows, const km_points* points, const int32_t* labels,
                          double* raw) except -1 nogil:
    """Writes each row's raw distance to the point of its label."""
    cdef CostPass job = CostPass(rows, points, labels, raw, NULL, 0)
    return run_pass(context, &job)


cdef int sum_costs(Context context, const Rows* rows, const km_points* points, const int32_t* labels, double threshold,
                   Costs* costs) except -1 nogil:
    """Adds up the rows' costs, in an order that depends only on the input's shape.

    A `threshold` of 0 asks for the inertia alone.
    """
    cdef int64_t spans = ceil_div(rows.n, BATCHES_PER_SPAN * rows.batch_rows), span
    cdef Scope scope = open_scope(&context.arena)
    cdef CostPass job = CostPass(rows, points, labels, NULL, <Costs*>alloc(scope.memory, spans, sizeof(Costs)), threshold)
    cdef double lost = 0
    run_pass(context, &job)
    costs[0] = Costs(0, 0, 0, 0, 0)
    for span in range(spans):
        compensated_add(&costs.inertia, &lost, job.costs[span].inertia)
        merge_tails(costs, job.costs[span])
    close_scope(&scope)
    if not isfinite(costs.inertia):
        raise_nonfinite(context, rows)
    costs.inertia = fabs(costs.inertia + lost)
    return 0


cdef int run_pass(Context context, CostPass* job) except -1 nogil:
    return context.parallel_for(span_task, job, job.rows.n, BATCHES_PER_SPAN * job.rows.batch_rows,
                                job.rows.n * (6 + job.rows.d / 3.0))


cdef void span_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef CostPass* job = <CostPass*>data
    cdef int64_t span = start // (BATCHES_PER_SPAN * job.rows.batch_rows)
    cdef double scratch[KM_BATCH]
    cdef Costs costs = Costs(0, 0, 0, 0, 0)
    cdef double* raw
    cdef km_batch* batch
    while start < end:
        batch = fetch(context, job.rows, thread, start, NULL, end - start)
        raw = job.raw + start if job.raw != NULL else scratch
        measure(context, batch, job.points, NULL, job.labels + start, batch.count, raw)
        if job.costs != NULL:
            add_batch(context, job.rows, start, batch.count, raw, job.threshold, &costs)
        start += batch.count
    if job.costs != NULL:
        job.costs[span] = costs


cdef inline void add_batch(Context context, const Rows* rows, int64_t start, int count, double* cost, double threshold,
                           Costs* costs) noexcept nogil:
    """Adds a batch to `costs`. `cost` comes in with the batch's raw distances, which are turned into costs in place."""
    cdef double buffer[KM_BATCH]
    cdef double* weighted = cost
    cdef Metric metric = rows.metric
    cdef double weight
    cdef int i
    for i in range(count):
        cost[i] = cost_of(metric, cost[i])
    if not all_weigh_one(rows):
        weighted = buffer
        for i in range(count):
            weight = weight_of(rows, start + i)
            cost[i] = cost[i] if weight > 0 else 0
            weighted[i] = weight * cost[i]
    costs.inertia += context.kernels.sum_values(weighted, NULL, count)
    if threshold == 0:
        return
    cdef Costs tail = Costs(inertia=0, excess=0, worst=context.kernels.max_value(weighted, count), farthest=0, squares=0)
    tail.farthest = tail.worst if weighted == cost else context.kernels.max_value(cost, count)
    if 1 / SQUARABLE < tail.farthest < SQUARABLE and 1 / SQUARABLE < tail.worst < SQUARABLE:
        tail.squares = context.kernels.sum_values(weighted, cost, count) / tail.farthest
    elif tail.farthest > 0:
        for i in range(count):
            tail.squares += weighted[i] * (cost[i] / tail.farthest)
    if tail.farthest > threshold:
        for i in range(count):
            if cost[i] > threshold:
                tail.excess += weight_of(rows, start + i) * (cost[i] - threshold)
    merge_tails(costs, tail)


cdef inline void merge_tails(Costs* costs, Costs more) noexcept nogil:
    """Merges all fields but the inertia."""
    cdef double farthest = max(costs.farthest, more.farthest)
    if farthest > 0:
        costs.squares = costs.squares * (costs.farthest / farthest) + more.squares * (more.farthest / farthest)
    costs.excess, costs.worst, costs.farthest = costs.excess + more.excess, max(costs.worst, more.worst), farthest
