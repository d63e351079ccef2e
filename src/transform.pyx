"""The distance from every dense row to every center.

Short rows, and all under Manhattan, get the referee's. For long ones the expansion |x|^2 + |c|^2 - 2 x.c in float64 is
three times faster; the referee then redoes each row's least distances, and those where the expansion cancels.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .arena cimport Memory, Scope, close_scope, open_scope, take, zeros
from .centers cimport center_at, transpose_points
from .distance cimport between, write_distances
from .faults cimport complain
from .frame cimport Frame, choose_frame
from .kernels cimport KM_PRODUCT_ROWS, KM_TILE, ceil_div, clamp, km_batch, km_points, round_up
from .metric cimport AT_RIGHT_ANGLES
from .rows cimport Rows
from .run cimport raise_flag
from .tuning cimport CYCLES_PER_TASK, EXPANDED_COLUMNS, EXPANDED_ROWS, MOST_SCREENED_COLUMNS

cdef enum:
    ROWS = 30  # at a time; a multiple of KM_PRODUCT_ROWS


cdef struct Table:
    void* rows
    const km_points* centers
    int64_t k, width  # the centers, and that number padded
    double* columns  # the centers, transposed
    double* origin  # for the expansion, else NULL
    double* norms  # of the centers about the origin
    double* scratch  # for each thread
    int64_t scratch_size
    int64_t per_task
    void* out
    bint float32
    bint unmeasurable


cdef int fill_distances(Centers centers, void* out, bint float32) except -1 nogil:
    cdef int64_t k = centers.k, d = centers.rows.d, width = round_up(k, KM_TILE)
    cdef double cycles = k * (3 + d / 8.0)
    cdef Table table = Table(<void*>centers.rows, &centers.points, k, width, NULL, NULL, NULL, NULL, 0, 0, out, float32,
                             False)
    cdef int64_t rows = min(<int>ROWS, centers.rows.capacity)
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    table.columns = <double*>take(scope.memory, width * d, sizeof(double))
    if (not centers.rows.metric.manhattan and EXPANDED_COLUMNS <= d <= MOST_SCREENED_COLUMNS and k > KM_TILE // 2
            and centers.rows.n >= EXPANDED_ROWS):
        prepare_expansion(&table, centers, scope.memory)
    else:
        transpose_points(centers.rows, centers.points.values, NULL, k, table.columns)
    table.scratch_size = (rows + 2) * width + rows * centers.points.stride
    table.scratch = <double*>take(scope.memory, centers.rows.run.threads * table.scratch_size, sizeof(double))
    table.per_task = rows * clamp(<int64_t>(CYCLES_PER_TASK / cycles / rows), 1, 256)
    centers.rows.run.spread(table_task, &table, ceil_div(centers.rows.n, table.per_task), centers.rows.n * cycles)
    close_scope(&scope)
    return complain(centers.rows) if table.unmeasurable else 0


cdef int prepare_expansion(Table* table, Centers centers, Memory* memory) except -1 nogil:
    cdef int64_t stride = centers.points.stride, c, j
    cdef double* shifted = <double*>take(memory, table.k * stride, sizeof(double))
    cdef Frame frame
    choose_frame(centers.rows, &frame, memory)
    table.origin = <double*>zeros(memory, stride, sizeof(double))
    table.norms = <double*>zeros(memory, table.width, sizeof(double))
    for j in range(centers.rows.d):
        table.origin[j] = frame.packing.origin[j]
    for c in range(table.k):
        table.norms[c] = shift(centers.rows, center_at(centers, c), table.origin, shifted + c * stride)
    transpose_points(centers.rows, shifted, NULL, table.k, table.columns)
    return 0


cdef inline double shift(Rows rows, const double* point, double* origin, double* out) noexcept nogil:
    """Writes a point as seen from the origin, in scaled units, and returns its squared length."""
    cdef double norm = between(rows, point, origin)
    cdef int64_t j
    for j in range(rows.stride):
        out[j] = point[j] - origin[j]
    for j in range(rows.stride if rows.scale != NULL else 0):
        out[j] *= rows.scale[j]
    return norm


cdef void table_task(void* table, int64_t index, int thread) noexcept nogil:
    fill_rows(<Rows>(<Table*>table).rows, <Table*>table, index, thread)


cdef void fill_rows(Rows rows, Table* table, int64_t index, int thread) noexcept nogil:
    cdef int64_t start = index * table.per_task, end = min(rows.n, start + table.per_task), k = table.k, i, c
    cdef int64_t most = min(<int>ROWS, rows.capacity)
    cdef double* raw = table.scratch + thread * table.scratch_size
    cdef km_points points = rows.points(raw + (most + 2) * table.width)
    cdef km_batch* batch
    while start < end:
        batch = rows.fetch(thread, start, NULL, min(most, end - start))
        rows.run.kernels.read(batch, points.values, points.stride)
        if table.origin != NULL:
            expand(rows, table, batch, &points, raw)
        else:
            rows.run.kernels.tabulate(table.columns, k, rows.d, &points, batch.count, raw, table.width)
        for i in range(batch.count):
            for c in range(k if batch.unit != NULL and batch.unit[i] == 0 else 0):
                raw[i * table.width + c] = AT_RIGHT_ANGLES
            if not write_distances(rows.metric, raw + i * table.width, k, table.out, (start + i) * k, table.float32):
                raise_flag(&table.unmeasurable)
        start += batch.count


cdef void expand(Rows rows, const Table* table, const km_batch* batch, const km_points* points,
                 double* raw) noexcept nogil:
    """The error is about 1e-16 d (2|x| + D)^2, so a distance D above |x| / 16 is right to 1e-13 d or better."""
    cdef double* exact = raw + ROWS * table.width
    cdef int32_t* again = <int32_t*>(exact + table.width + 4)
    cdef double norm[ROWS]
    cdef double least, limit
    cdef int64_t padded = round_up(batch.count, KM_PRODUCT_ROWS), count, i, c
    memset(points.values + batch.count * points.stride, 0, (padded - batch.count) * points.stride * sizeof(double))
    for i in range(padded):
        norm[i] = shift(rows, points.values + i * points.stride, table.origin, points.values + i * points.stride)
    rows.run.kernels.expand(table.columns, table.norms, table.k, rows.d, points, norm, batch.count, raw, table.width)
    for i in range(batch.count):
        least, count = INFINITY, 0
        for c in range(table.k):
            if raw[c] < least:
                least = raw[c]
        limit = max(least * (1 + 1e-7), norm[i] / 256) + 1e-290
        for c in range(table.k):
            if not limit < raw[c] < 1e300:
                again[count] = c
                count += 1
        rows.run.kernels.measure_row(batch, i, table.centers, again, count, exact)
        for c in range(count):
            raw[again[c]] = exact[c]
        raw += table.width
