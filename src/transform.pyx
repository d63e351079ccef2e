"""The referee's distance from every row to every center."""

from libc.stdint cimport int64_t

from .kernels cimport ceil_div, clamp, km_batch, km_points, round_up
from .metric cimport AT_RIGHT_ANGLES, Metric, distance_of
from .rows cimport Rows
from .run cimport raise_flag
from .tuning cimport CYCLES_PER_TASK

cdef enum:
    HELD = 4096  # distances between the kernel and the output; they stay in the first-level cache
    CENTERS = 128  # at a time; a multiple of KM_TILE
    ROWS = HELD // CENTERS


cdef struct Table:
    void* rows
    int64_t k
    double* columns  # the centers, transposed
    double* scratch  # for each thread
    int64_t scratch_size
    int64_t per_task
    void* out
    bint float32
    bint unmeasurable


cdef int fill_distances(Centers centers, void* out, bint float32) except -1 nogil:
    cdef int64_t k = centers.k, d = centers.rows.d
    cdef double cycles = k * (3 + d / 6.0)
    cdef Table table = Table(<void*>centers.rows, k, NULL, NULL, 0, 0, out, float32, False)
    table.columns = <double*>centers.rows.run.take(round_up(k, 16) * d, sizeof(double))
    table.scratch_size = HELD + min(ROWS, centers.rows.capacity) * centers.points.stride
    table.scratch = <double*>centers.rows.run.take(centers.rows.run.threads * table.scratch_size, sizeof(double))
    table.per_task = clamp(<int64_t>(CYCLES_PER_TASK / cycles), min(ROWS, centers.rows.capacity), 8192)
    centers.transpose(table.columns)
    centers.rows.run.spread(table_task, &table, ceil_div(centers.rows.n, table.per_task), centers.rows.n * cycles)
    return centers.rows.complain() if table.unmeasurable else 0


cdef void table_task(void* table, int64_t index, int thread) noexcept nogil:
    fill_rows(<Rows>(<Table*>table).rows, <Table*>table, index, thread)


cdef void fill_rows(Rows rows, Table* table, int64_t index, int thread) noexcept nogil:
    cdef int64_t start = index * table.per_task, end = min(rows.n, start + table.per_task), k = table.k, part, first, at
    cdef double* raw = table.scratch + thread * table.scratch_size
    cdef km_points points = rows.points(raw + HELD)
    cdef km_batch* batch
    cdef int count, i, c
    while start < end:
        batch = rows.fetch(thread, start, NULL, min(min(<int64_t>ROWS, rows.capacity), end - start))
        rows.run.kernels.read(batch, points.values, points.stride)
        for part in range(ceil_div(k, CENTERS)):
            first = part * CENTERS
            count = min(<int64_t>CENTERS, k - first)
            rows.run.kernels.tabulate(table.columns + first * rows.d, count, rows.d, &points, batch.count, raw, CENTERS)
            for i in range(batch.count):
                for c in range(count if batch.unit != NULL and batch.unit[i] == 0 else 0):
                    raw[i * CENTERS + c] = AT_RIGHT_ANGLES
                at = (start + i) * k + first
                if not write(rows.metric, raw + i * CENTERS, count, table.out, at, table.float32):
                    raise_flag(&table.unmeasurable)
        start += batch.count


cdef bint write(Metric metric, double* raw, int count, void* out, int64_t at, bint float32) noexcept nogil:
    """Returns whether all were finite."""
    cdef int64_t exponents = 0
    cdef int c
    for c in range(count):
        exponents |= (<int64_t*>raw)[c] + (<int64_t>1 << 52) | (<int64_t*>raw)[c]  # a full exponent carries into the sign
    if float32:
        for c in range(count):
            (<float*>out)[at + c] = <float>distance_of(metric, raw[c])
    else:
        for c in range(count):
            (<double*>out)[at + c] = distance_of(metric, raw[c])
    return exponents >= 0
