"""Column statistics, for `standardize`, `tol` and the start between the bounds."""

from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from .arena cimport Memory, Scope, close_scope, open_scope, take
from .faults cimport complain
from .kernels cimport KM_FLOAT32, ceil_div, clamp, km_batch
from .rows cimport value_at, weight_of

cdef enum:
    PART_VALUES = 65536  # the least that a task reads
    HELD_VALUES = 524288  # columns times parts, which bounds the memory


# The rows are cut into parts by their shape alone, and the parts are merged in order, so threads change nothing.
cdef struct Job:
    void* rows
    int64_t parts
    double* first  # for each part and column: the least value, or the mean
    double* second  # the greatest value, or the sum of squares about the mean
    double* weight  # of each part
    double* points  # a batch for each thread
    const double* low  # NULL while the ranges are being found
    const double* shrink  # one over each range; values are mapped to [0, 1] so that their squares stay in range


cdef int describe_columns(Rows rows, Columns* columns, bint deviations, Memory* memory) except -1 nogil:
    cdef int64_t d = rows.d, part, j
    columns.low = <double*>take(memory, 4 * d, sizeof(double))
    columns.high, columns.mean, columns.deviation = columns.low + d, columns.low + 2 * d, columns.low + 3 * d

    cdef Scope scope = open_scope(&rows.run.arena)
    cdef Job job = Job(<void*>rows, 0, NULL, NULL, NULL, NULL, NULL, NULL)
    job.parts = clamp(min(rows.n * d // PART_VALUES, HELD_VALUES // d), 1, rows.n)
    job.first = <double*>take(scope.memory, job.parts * (2 * d + 1) + d, sizeof(double))
    job.second = job.first + job.parts * d
    job.weight = job.second + job.parts * d
    job.points = <double*>take(scope.memory, rows.run.threads * scratch_size(rows), sizeof(double))
    cdef double* shrink = job.weight + job.parts

    rows.run.spread(part_task, &job, job.parts, rows.n * (4.0 + d))
    for j in range(d):
        columns.low[j], columns.high[j] = INFINITY, -INFINITY
        for part in range(job.parts):
            columns.low[j] = min(columns.low[j], job.first[part * d + j])
            columns.high[j] = max(columns.high[j], job.second[part * d + j])
        if not isfinite(columns.high[j] - columns.low[j]):
            complain(rows)
        shrink[j] = 1 / max(columns.high[j] - columns.low[j], 1e-300)
    if deviations:
        job.low, job.shrink = columns.low, shrink
        rows.run.spread(part_task, &job, job.parts, rows.n * (10.0 + 2 * d))
        for part in range(1, job.parts):
            merge(&job, part, d)
        for j in range(d):
            columns.mean[j] = job.first[j] / shrink[j]
            columns.deviation[j] = sqrt(job.second[j] / job.weight[0]) / shrink[j]
    close_scope(&scope)
    return 0


cdef void find_divisors(Rows rows, const Columns* columns, bint by_range, double* divisors) noexcept nogil:
    """A column that varies only by a few roundings of its values is constant, and keeps the divisor 1."""
    cdef double rounding = 4 * (FLT_EPSILON if rows.type == KM_FLOAT32 else DBL_EPSILON), spread
    cdef int64_t j
    for j in range(rows.d):
        spread = columns.high[j] - columns.low[j]
        divisors[j] = spread if by_range else columns.deviation[j]
        if spread <= rounding * max(fabs(columns.low[j]), fabs(columns.high[j])) or divisors[j] < 1e-300:
            divisors[j] = 1


cdef inline int64_t scratch_size(Rows rows) noexcept nogil:
    return (4 if rows.sparse else rows.capacity + 2) * rows.stride


cdef void part_task(void* job, int64_t part, int thread) noexcept nogil:
    read_part(<Rows>(<Job*>job).rows, <Job*>job, part, thread)


cdef void read_part(Rows rows, Job* job, int64_t part, int thread) noexcept nogil:
    cdef int64_t size = ceil_div(rows.n, job.parts), start = part * size, end = min(rows.n, start + size), d = rows.d, j
    cdef double* first = job.points + thread * scratch_size(rows)  # not in `job`, whose parts share cache lines
    cdef double* second = first + rows.stride
    cdef double* points = second + rows.stride
    cdef double* point
    cdef double total = 0, weight, share
    cdef Job local = job[0]
    cdef km_batch* batch
    cdef int i
    for j in range(d):
        first[j] = INFINITY if job.low == NULL else 0
        second[j] = -first[j]
    if rows.sparse:
        total, start = read_stored(rows, job, start, end, thread, first), end
    while start < end:
        batch = rows.fetch(thread, start, NULL, min(<int64_t>rows.capacity, end - start))
        rows.run.kernels.read(batch, points, rows.stride)
        for i in range(batch.count):
            point, weight = points + i * rows.stride, weight_of(rows, start + i)
            if weight > 0:
                total += weight
                share = weight / total
                for j in range(d):
                    take_value(&local, j, point[j], weight, share, first, second)
        start += batch.count
    job.weight[part] = total
    for j in range(d):
        job.first[part * d + j], job.second[part * d + j] = first[j], second[j]


cdef double read_stored(Rows rows, const Job* job, int64_t start, int64_t end, int thread, double* first) noexcept nogil:
    """The same for sparse rows: the stored values, and then each column's zeros at once. Returns the rows' weight."""
    cdef double* weights = <double*>memset(first + 2 * rows.stride, 0, 2 * rows.stride * sizeof(double))
    cdef double* counts = weights + rows.stride
    cdef double total = 0, members = 0, weight
    cdef km_batch* batch
    cdef int64_t row, e, j
    for row in range(start, end):
        batch, weight = rows.fetch(thread, row, NULL, 1), weight_of(rows, row)
        total, members = total + weight, members + (weight > 0)
        for e in range(batch.stored[0].count if weight > 0 else 0):
            j = batch.stored[0].column[e]
            weights[j], counts[j] = weights[j] + weight, counts[j] + 1
            take_value(job, j, value_at(batch.row[0], batch.wide, e) * (batch.unit[0] if batch.unit != NULL else 1),
                       weight, weight / weights[j], first, first + rows.stride)
    for j in range(rows.d):
        if counts[j] < members:
            weight = max(total - weights[j], 0)
            take_value(job, j, 0, weight, weight / total, first, first + rows.stride)
    return total


cdef inline void take_value(const Job* job, int64_t j, double value, double weight, double share, double* first,
                            double* second) noexcept nogil:
    cdef double step
    if job.low == NULL:
        first[j], second[j] = min(first[j], value), max(second[j], value)
    else:  # Welford's update
        value = (value - job.low[j]) * job.shrink[j]
        step = value - first[j]
        first[j] += share * step
        second[j] += weight * step * (value - first[j])


cdef void merge(Job* job, int64_t part, int64_t d) noexcept nogil:
    """Adds a part's mean and squares to the first part's."""
    cdef double before = job.weight[0], share, step
    cdef int64_t j
    if job.weight[part] > 0:
        job.weight[0] += job.weight[part]
        share = job.weight[part] / job.weight[0]
        for j in range(d):
            step = job.first[part * d + j] - job.first[j]
            job.first[j] += share * step
            job.second[j] += job.second[part * d + j] + before * share * step * step
