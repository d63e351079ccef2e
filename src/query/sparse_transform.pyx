"""The referee's distance from every sparse row to every center."""

from libc.stdint cimport int32_t, int64_t

from ..data.metric cimport is_zero_row
from ..data.reader cimport fetch
from ..data.referee cimport measure
from ..runtime.arena cimport Scope, alloc_each, alloc_optional, close_scope, open_scope
from ..runtime.arithmetic cimport round_up
from ..runtime.kernels cimport KM_PARTS, km_batch, km_points
from ..runtime.tuning cimport CYCLES_PER_TASK
from .distances cimport write_distances

cdef enum:
    COLUMNS_PER_TASK = 64  # a center writes to one cache line a column, and these stay in the cache for the next center
    TASK_SHRINKAGE = 4  # tasks are this many times shorter than usual, because rows differ in length


cdef struct SparseTable:
    const Rows* rows
    const km_points* centers
    int64_t k, width  # the number of centers, and that number padded
    double* columns  # the centers, transposed; NULL if the rows have too few values to pay for that
    double** raw  # one row's distances, for each thread
    Output* out


cdef int fill_sparse_distances(Context context, const Rows* rows, Centers centers, Output* out) except -1 nogil:
    cdef int64_t values = rows.starts[rows.n]
    cdef SparseTable table = SparseTable(rows, &centers.points, centers.k, round_up(centers.k, KM_PARTS), NULL, NULL, out)
    cdef double cycles = 2.0 * centers.k * (rows.n + values)
    cdef Scope scope = open_scope(&context.arena)
    if values > rows.d:
        table.columns = <double*>alloc_optional(scope.memory, rows.d * table.width, sizeof(double))
    if table.columns != NULL:
        context.parallel_for(transpose_task, &table, rows.d, COLUMNS_PER_TASK, 3.0 * rows.d * table.width)
    table.raw = <double**>alloc_each(scope.memory, context.threads, table.width, sizeof(double))
    context.parallel_for(rows_task, &table, rows.n, 1 + <int64_t>(rows.n * CYCLES_PER_TASK / TASK_SHRINKAGE / cycles),
                         cycles)
    close_scope(&scope)
    return 0


cdef void transpose_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef SparseTable table = (<SparseTable*>data)[0]
    cdef const double* center
    cdef int64_t c, j
    for c in range(table.width):
        center = table.centers.values + min(c, table.k - 1) * table.centers.stride
        for j in range(start, end):
            table.columns[j * table.width + c] = center[j]


cdef void rows_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef SparseTable* table = <SparseTable*>data
    cdef double* raw = table.raw[thread]
    cdef km_batch* batch
    cdef int64_t row
    cdef int32_t c
    for row in range(start, end):
        batch = fetch(context, table.rows, thread, row, NULL, 1)
        if table.columns != NULL and not is_zero_row(batch, 0):
            context.kernels.tabulate_sparse(batch, 0, table.centers, table.k, table.columns, raw)
        else:
            for c in range(table.k):
                measure(context, batch, table.centers, NULL, &c, 1, raw + c)
        write_distances(table.rows.metric, raw, table.k, table.out, row * table.k)
