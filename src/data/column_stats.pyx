"""Column statistics, for `standardize`, `tol` and init="bounds".

One pass finds each column's range. A second finds its mean and variance, by Welford's method, on values that are mapped
to [0, 1] so that their squares cannot overflow. The rows are cut into parts by their shape alone, and the parts are merged
in order, so the number of threads does not change the result.
"""

from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

from ..runtime.arena cimport Scope, alloc, alloc_each, close_scope, open_scope
from ..runtime.arithmetic cimport TINY, ceil_div, clamp
from ..runtime.kernels cimport km_batch
from .batch cimport normalized_value_at
from .errors cimport raise_nonfinite
from .reader cimport fetch
from .rows cimport weight_of

cdef enum:
    MIN_PART_VALUES = 65536  # a part with fewer values would not be worth a task
    MAX_PARTIAL_RESULTS = 524288  # limits columns times parts, so that the parts' results take at most about 8 MB
    CONSTANT_ULPS = 4  # a column whose range is within this many roundings of its values is constant


cdef struct ColumnPass:
    const Rows* rows
    int64_t part_rows
    double* first  # for each part and column: the smallest value in the first pass, and the mean in the second
    double* second  # likewise the largest value, and the sum of squares about the mean
    double* weight  # the total weight of each part
    double** scratch  # for each thread: its own `first` and `second`, then a batch of points (two if the rows are sparse)
    const double* low  # each column's smallest value; NULL in the first pass
    double* shrink  # one over each column's range


cdef int describe_columns(Context context, const Rows* rows, ColumnStats* stats, bint deviations,
                          Memory* memory) except -1 nogil:
    cdef int64_t d = rows.d, part, j
    stats[0] = column_stats_in(<double*>alloc(memory, 4 * d, sizeof(double)), d)

    cdef Scope scope = open_scope(&context.arena)
    cdef int64_t part_rows = ceil_div(rows.n, clamp(min(rows.n * d // MIN_PART_VALUES, MAX_PARTIAL_RESULTS // d), 1, rows.n))
    cdef int64_t parts = ceil_div(rows.n, part_rows), points = 2 + (2 if rows.sparse else rows.batch_rows)
    cdef double* results = <double*>alloc(scope.memory, 2 * parts * d + parts + d, sizeof(double))  # four arrays of `job`
    cdef double** scratch = <double**>alloc_each(scope.memory, context.threads, points * rows.stride, sizeof(double))
    cdef ColumnPass job = ColumnPass(rows, part_rows, first=results, second=results + parts * d, low=NULL, scratch=scratch,
                                     weight=results + 2 * parts * d, shrink=results + 2 * parts * d + parts)

    context.parallel_for(part_task, &job, rows.n, part_rows, rows.n * (4.0 + d))
    for j in range(d):
        stats.low[j], stats.high[j] = INFINITY, -INFINITY
        for part in range(parts):
            stats.low[j] = min(stats.low[j], job.first[part * d + j])
            stats.high[j] = max(stats.high[j], job.second[part * d + j])
        if not isfinite(stats.high[j] - stats.low[j]):
            raise_nonfinite(context, rows)
        job.shrink[j] = 1 / max(stats.high[j] - stats.low[j], TINY)
    if deviations:
        job.low = stats.low
        context.parallel_for(part_task, &job, rows.n, part_rows, rows.n * (10.0 + 2 * d))
        for part in range(1, parts):
            merge_part(&job, part, d)
        for j in range(d):
            stats.mean[j] = job.first[j] / job.shrink[j]
            stats.deviation[j] = sqrt(job.second[j] / job.weight[0]) / job.shrink[j]
    close_scope(&scope)
    return 0


cdef void find_divisors(const ColumnStats* stats, int64_t d, bint float32, bint by_range, double* divisors) noexcept nogil:
    """The divisors for `standardize`. A constant column gets 1, so that its rounding errors are not blown up."""
    cdef double rounding = CONSTANT_ULPS * (FLT_EPSILON if float32 else DBL_EPSILON), width
    cdef int64_t j
    for j in range(d):
        width = stats.high[j] - stats.low[j]
        divisors[j] = width if by_range else stats.deviation[j]
        if width <= rounding * max(fabs(stats.low[j]), fabs(stats.high[j])) or divisors[j] < TINY:
            divisors[j] = 1


cdef void part_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef ColumnPass job = (<ColumnPass*>data)[0]
    cdef int64_t part = start // job.part_rows, d = job.rows.d, stride = job.rows.stride, j
    cdef double* first = job.scratch[thread]  # a private copy, because neighboring parts share cache lines in job.first
    cdef double* second = first + stride
    cdef double* points = second + stride
    cdef double total = 0, weight, share
    cdef km_batch* batch
    cdef int i
    for j in range(d):
        first[j] = INFINITY if job.low == NULL else 0
        second[j] = -first[j]
    if job.rows.sparse:
        total = add_sparse_rows(context, &job, start, end, thread)
    else:
        while start < end:
            batch = fetch(context, job.rows, thread, start, NULL, end - start)
            context.kernels.read_points(batch, points, stride)
            for i in range(batch.count):
                weight = weight_of(job.rows, start + i)
                if weight > 0:
                    total += weight
                    share = weight / total
                    for j in range(d):
                        add_value(&job, j, points[i * stride + j], weight, share, first, second)
            start += batch.count
    job.weight[part] = total
    memcpy(job.first + part * d, first, d * sizeof(double))
    memcpy(job.second + part * d, second, d * sizeof(double))


cdef double add_sparse_rows(Context context, const ColumnPass* job, int64_t start, int64_t end, int thread) noexcept nogil:
    """Adds the stored values, and then all of each column's zeros as one weighted value. Returns the rows' weight."""
    cdef int64_t stride = job.rows.stride, row, e, j
    cdef double* first = job.scratch[thread]
    cdef double* weights = <double*>memset(first + 2 * stride, 0, 2 * stride * sizeof(double))
    cdef double* counts = weights + stride  # these two arrays have the weight and number of each column's stored values
    cdef double total = 0, members = 0, weight
    cdef km_batch* batch
    for row in range(start, end):
        batch, weight = fetch(context, job.rows, thread, row, NULL, 1), weight_of(job.rows, row)
        if weight > 0:
            total, members = total + weight, members + 1
            for e in range(batch.sparse[0].count):
                j = batch.sparse[0].column[e]
                weights[j], counts[j] = weights[j] + weight, counts[j] + 1
                add_value(job, j, normalized_value_at(batch, 0, e), weight, weight / weights[j], first, first + stride)
    for j in range(job.rows.d):
        if counts[j] < members:
            weight = max(total - weights[j], 0)
            add_value(job, j, 0, weight, weight / total, first, first + stride)
    return total


cdef inline void add_value(const ColumnPass* job, int64_t j, double value, double weight, double share, double* first,
                           double* second) noexcept nogil:
    """Adds a value to column j's statistics. `share` is its weight divided by the column's new total weight."""
    cdef double step
    if job.low == NULL:
        first[j], second[j] = min(first[j], value), max(second[j], value)
    else:
        value = (value - job.low[j]) * job.shrink[j]
        step = value - first[j]
        first[j] += share * step
        second[j] += weight * step * (value - first[j])


cdef void merge_part(ColumnPass* job, int64_t part, int64_t d) noexcept nogil:
    """Merges a part's means and sums of squares into those of the first part."""
    cdef double before = job.weight[0], share, step
    cdef int64_t j
    if job.weight[part] > 0:
        job.weight[0] += job.weight[part]
        share = job.weight[part] / job.weight[0]
        for j in range(d):
            step = job.first[part * d + j] - job.first[j]
            job.first[j] += share * step
            job.second[j] += job.second[part * d + j] + before * share * step * step
