"""The distance from every dense row to every center.

Short rows, and all rows under the L1 norm, get the referee's distances. For long rows the expansion |x|^2 + |c|^2 - 2 x.c
in float64 is three times faster. Its error is about 1e-16 d (2|x| + D)^2, so a distance D above |x| / 16 is right to
1e-13 d or better. The referee measures the shorter ones again, and each row's nearest, so that they agree with `predict`.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..assign.centering cimport choose_centering
from ..data.centers cimport center_at
from ..data.metric cimport correct_zero_row, uses_l1
from ..data.reader cimport fetch
from ..data.referee cimport points_for, raw_between, transpose_points
from ..runtime.arena cimport Scope, alloc, alloc_each, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport TINY, clamp, round_up
from ..runtime.kernels cimport KM_PRODUCT_ROWS, KM_TILE, km_batch, km_points
from ..runtime.tuning cimport CYCLES_PER_TASK, EXPANSION_MIN_COLUMNS, EXPANSION_MIN_ROWS, MAX_SCREENED_COLUMNS
from .distances cimport write_distances

cdef enum:
    BATCH_ROWS = 30  # a multiple of KM_PRODUCT_ROWS
    MAX_BATCHES_PER_TASK = 256
    CANCELLATION = 256  # a squared distance this many times smaller than the row's squared length is measured again

cdef extern from *:
    # A squared distance within this share of a row's smallest may be the true smallest: it is over ten times the error
    # of the expansion at MAX_SCREENED_COLUMNS.
    const double NEAR_TIE "1e-7"
    const double UNDERFLOW "1e-290"  # below this, the products may have lost digits


cdef struct DistanceTable:
    const Rows* rows
    const km_points* centers
    int64_t k, width  # the number of centers, and that number padded
    double* columns  # the centers, transposed
    double* origin  # of the expansion, or NULL
    double* norms  # the centers' squared distances from that origin
    double** scratch  # for each thread: a batch's raw distances, two rows of `width` for `expand`, and the batch as points
    Output* out


cdef int fill_distances(Context context, const Rows* rows, Centers centers, Output* out) except -1 nogil:
    cdef int64_t k = centers.k, d = rows.d, width = round_up(k, KM_TILE), size = min(<int>BATCH_ROWS, rows.batch_rows), c
    cdef double cycles = k * (3 + d / 8.0)
    cdef DistanceTable table = DistanceTable(rows, &centers.points, k, width, NULL, NULL, NULL, NULL, out)
    cdef Scope scope = open_scope(&context.arena)
    cdef double* points = centers.points.values
    if (not uses_l1(rows.metric) and EXPANSION_MIN_COLUMNS <= d <= MAX_SCREENED_COLUMNS and k > KM_TILE // 2
            and rows.n >= EXPANSION_MIN_ROWS):
        table.origin = choose_centering(context, rows, scope.memory).packing.origin
        table.norms = <double*>alloc_zeroed(scope.memory, width, sizeof(double))
        points = <double*>alloc(scope.memory, k * rows.stride, sizeof(double))
        for c in range(k):
            table.norms[c] = shift_point(context, rows, center_at(centers, c), table.origin, points + c * rows.stride)
    table.columns = <double*>alloc(scope.memory, width * d, sizeof(double))
    transpose_points(context, rows, points, NULL, k, table.columns)
    table.scratch = <double**>alloc_each(scope.memory, context.threads, (size + 2) * width + size * rows.stride,
                                         sizeof(double))
    context.parallel_for(table_task, &table, rows.n,
                         size * clamp(<int64_t>(CYCLES_PER_TASK / cycles / size), 1, MAX_BATCHES_PER_TASK), rows.n * cycles)
    close_scope(&scope)
    return 0


cdef inline double shift_point(Context context, const Rows* rows, const double* point, const double* origin,
                               double* out) noexcept nogil:
    """Writes a point as seen from the origin, in scaled units, and returns its squared length."""
    cdef double norm = raw_between(context, rows, point, origin)
    cdef const double* scale = rows.scale
    cdef int64_t j
    for j in range(rows.stride):
        out[j] = (point[j] - origin[j]) * (scale[j] if scale != NULL else 1)
    return norm


cdef void table_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef DistanceTable* table = <DistanceTable*>data
    cdef int64_t size = min(<int>BATCH_ROWS, table.rows.batch_rows), k = table.k, i
    cdef double* raw = table.scratch[thread]
    cdef km_points points = points_for(table.rows, raw + (size + 2) * table.width, NULL)
    cdef km_batch* batch
    while start < end:
        batch = fetch(context, table.rows, thread, start, NULL, min(size, end - start))
        context.kernels.read_points(batch, points.values, points.stride)
        if table.origin != NULL:
            expand(context, table, batch, &points, raw)
        else:
            context.kernels.tabulate(table.columns, k, batch.d, &points, batch.count, raw, table.width)
        for i in range(batch.count):
            correct_zero_row(batch, i, raw + i * table.width, k)
            write_distances(table.rows.metric, raw + i * table.width, k, table.out, (start + i) * k)
        start += batch.count


cdef void expand(Context context, const DistanceTable* table, const km_batch* batch, const km_points* points,
                 double* raw) noexcept nogil:
    """Writes a batch's raw distances by the expansion, and has the referee correct those that it may have got wrong."""
    cdef int32_t* again = <int32_t*>(raw + BATCH_ROWS * table.width)  # the centers to measure again
    cdef double* exact = <double*>(again + table.width)  # it comes last, because the kernel writes a little past its end
    cdef double norm[BATCH_ROWS]
    cdef double front, back, limit
    cdef int64_t padded = round_up(batch.count, KM_PRODUCT_ROWS), stride = points.stride, count, i, c
    memset(points.values + batch.count * stride, 0, (padded - batch.count) * stride * sizeof(double))
    for i in range(padded):
        norm[i] = shift_point(context, table.rows, points.values + i * stride, table.origin, points.values + i * stride)
    context.kernels.expanded_distances(table.columns, table.norms, table.k, batch.d, points, norm, batch.count, raw,
                                       table.width)
    for i in range(batch.count):
        front, back, count = INFINITY, INFINITY, 0
        for c in range((table.k + 1) // 2):  # the smallest is found from both ends, so that the comparisons overlap
            front, back = min(front, raw[c]), min(back, raw[table.k - 1 - c])
        limit = max(min(front, back) * (1 + NEAR_TIE), norm[i] / CANCELLATION) + UNDERFLOW
        for c in range(table.k):
            if not limit < raw[c] < 1 / TINY:
                again[count], count = c, count + 1
        context.kernels.measure_row(batch, i, table.centers, again, count, exact)
        for c in range(count):
            raw[again[c]] = exact[c]
        raw += table.width
