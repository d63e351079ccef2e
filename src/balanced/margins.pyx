"""Finding the rows for which a flow may have made another center the cheapest.

A row loses of its margin what its own price has risen by, less the least rise of any. But a few centers often rise far less
than the rest, and would spend all margins. It is then quicker to measure all rows against those few.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from ..assign.priced_screen cimport priced_weight
from ..data.reader cimport fetch
from ..data.referee cimport measure, points_from
from ..data.rows cimport Rows
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.context cimport Context
from ..runtime.heap cimport Entry, sort_entries
from ..runtime.kernels cimport KM_BATCH, km_batch, km_points
from ..runtime.tuning cimport REFEREE_COST
from .options cimport find_option

cdef enum:
    COUNTED_ROWS = 1024  # this many show how many margins would be spent


cdef struct Measuring:
    void* centers
    Placement* placement
    const double* prices
    const Entry* laggards  # the centers whose prices have risen least
    int count


cdef int spend_margins(Centers centers, Placement* placement, const int32_t* before, const double* prices,
                       const double* rises) except -1 nogil:
    """`before` has the labels from before the flow, which has added `rises` to the prices."""
    cdef Scope scope = open_scope(&centers.context.arena)
    cdef Entry* order = <Entry*>alloc(scope.memory, placement.k, sizeof(Entry))
    cdef const Rows* rows = placement.rows
    cdef int64_t row
    cdef int c
    for c in range(placement.k):
        order[c] = Entry(rises[c], c)
    sort_entries(order, placement.k)
    cdef Measuring job = Measuring(<void*>centers, placement, prices, order, count_laggards(placement, before, rises, order))
    for row in range(rows.n):
        placement.margins[row] -= max(rises[before[row]] - order[job.count].key, 0)
    if job.count:
        centers.context.parallel_for(measure_task, &job, rows.n, rows.batch_rows, rows.n * job.count * (6 + rows.d / 3.0))
    close_scope(&scope)
    return 0


cdef int count_laggards(const Placement* placement, const int32_t* before, const double* rises,
                        const Entry* order) noexcept nogil:
    """How many of the centers in this order to measure, so that the least work is left."""
    cdef int64_t n = placement.rows.n, step = 1 + n // COUNTED_ROWS, row, spent
    cdef double cost, least = INFINITY
    cdef int count = 0, best = 0
    while count * REFEREE_COST < placement.k:
        row = spent = 0
        while row < n:
            row, spent = row + step, spent + (placement.margins[row] < rises[before[row]] - order[count].key)
        cost = <double>spent * step / n * placement.k + REFEREE_COST * (count + (count > 0))
        if cost < least:
            least, best = cost, count
        count = 2 * count + 1
    return best


cdef void measure_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Measuring* job = <Measuring*>data
    cdef Placement* placement = job.placement
    cdef const km_points* points = &(<Centers>job.centers).points
    cdef const int32_t* labels = placement.labels + start
    cdef km_batch* batch = fetch(context, placement.rows, thread, start, NULL, end - start)
    cdef double own[KM_BATCH]
    cdef double raw[KM_BATCH]
    cdef double weight[KM_BATCH]
    cdef km_points center
    cdef double margin
    cdef int c, i, j
    measure(context, batch, points, NULL, labels, batch.count, own)
    for i in range(batch.count):
        weight[i] = priced_weight(placement.rows, start + i)
    for j in range(job.count):
        c = job.laggards[j].index
        center = points_from(points, c)
        measure(context, batch, &center, NULL, NULL, batch.count, raw)
        for i in range(batch.count):
            margin = weight[i] * (raw[i] - own[i]) + (job.prices[c] - job.prices[labels[i]])
            if margin < placement.margins[start + i] and c != labels[i] and find_option(placement, start + i, c) == NULL:
                placement.margins[start + i] = margin
