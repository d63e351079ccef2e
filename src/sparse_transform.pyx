"""The referee's distance from every sparse row to every center."""

from libc.stdint cimport int32_t, int64_t

from .arena cimport Scope, close_scope, if_room, open_scope, take
from .centers cimport center_at
from .distance cimport measure, write_distances
from .faults cimport complain
from .kernels cimport KM_PARTS, ceil_div, km_batch, round_up
from .rows cimport Rows
from .run cimport raise_flag
from .tuning cimport CYCLES_PER_TASK

cdef enum:
    COLUMNS_PER_TASK = 64  # of all centers; they stay in the first-level cache


cdef struct Table:
    void* centers
    int64_t width  # k, padded
    double* columns  # the centers, transposed; NULL if the rows have too few values to pay for that
    double* raw  # a row's, for each thread
    int64_t per_task
    void* out
    bint float32
    bint unmeasurable


cdef int fill_sparse_distances(Centers centers, void* out, bint float32) except -1 nogil:
    cdef int64_t n = centers.rows.n, d = centers.rows.d, values = centers.rows.starts[n]
    cdef Table table = Table(<void*>centers, round_up(centers.k, KM_PARTS), NULL, NULL, 0, out, float32, False)
    cdef double cycles = 2.0 * centers.k * (n + values)
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    if values > d:
        table.columns = <double*>if_room(scope.memory, d * table.width, sizeof(double))
    if table.columns != NULL:
        centers.rows.run.spread(transpose_task, &table, ceil_div(d, COLUMNS_PER_TASK), 3.0 * d * table.width)
    table.raw = <double*>take(scope.memory, centers.rows.run.threads * table.width, sizeof(double))
    table.per_task = 1 + <int64_t>(n * CYCLES_PER_TASK / 4 / cycles)
    centers.rows.run.spread(rows_task, &table, ceil_div(n, table.per_task), cycles)
    close_scope(&scope)
    return complain(centers.rows) if table.unmeasurable else 0


cdef void transpose_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Table* table = <Table*>context
    cdef int64_t first = index * COLUMNS_PER_TASK, c, j
    cdef const double* center
    for c in range(table.width):
        center = center_at(<Centers>table.centers, min(c, (<Centers>table.centers).k - 1))
        for j in range(first, min((<Centers>table.centers).rows.d, first + COLUMNS_PER_TASK)):
            table.columns[j * table.width + c] = center[j]


cdef void rows_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Table* table = <Table*>context
    cdef int64_t row
    for row in range(index * table.per_task, min((<Centers>table.centers).rows.n, (index + 1) * table.per_task)):
        fill_row((<Centers>table.centers).rows, <Centers>table.centers, table, row, thread)


cdef void fill_row(Rows rows, Centers centers, Table* table, int64_t row, int thread) noexcept nogil:
    cdef km_batch* batch = rows.fetch(thread, row, NULL, 1)
    cdef double* raw = table.raw + thread * table.width
    cdef int32_t c
    if table.columns != NULL and not (batch.unit != NULL and batch.unit[0] == 0):
        rows.run.kernels.tabulate_stored(batch, 0, &centers.points, centers.k, table.columns, raw)
    else:
        for c in range(centers.k):
            measure(rows, batch, &centers.points, NULL, &c, 1, raw + c)
    if not write_distances(rows.metric, raw, centers.k, table.out, row * centers.k, table.float32):
        raise_flag(&table.unmeasurable)
