"""A copy of some rows: drawn by weight, so that each stands for an equal share of all, or drawn by cost."""

from libc.string cimport memcpy

from .arena cimport Arena, Memory, memory_of, take
from .arrays cimport Layout
from .cost_sampling cimport draw_by_cost
from .kernels cimport KM_FLOAT32, KM_FLOAT64, ceil_div, km_batch
from .rows cimport unit_weight, weight_of
from .run cimport heed
from .survey cimport survey


cdef struct Copy:
    void* rows
    char* out
    int64_t count, row_bytes


cdef Rows sample_for(Rows rows, int64_t size, bint weighted):
    """It has a shape, and no values until it is drawn."""
    cdef Rows sample = Rows.__new__(Rows)
    sample.run, sample.metric = rows.run, rows.metric
    lay_out(sample, size, rows.d, rows.type == KM_FLOAT64, b"")
    if weighted:
        sample.weights = Rows.__new__(Rows)
        sample.weights.run = rows.run
    return sample


cdef Rows points_for(Rows rows, int64_t size):
    """The same for weighted points that need not be rows of the input."""
    cdef Rows sample = sample_for(rows, size, True)
    lay_out(sample, size, rows.d, True, b"")
    return sample


cdef int fill_points(Rows sample, Rows rows, const double* points, const double* weights, int64_t count) except -1 nogil:
    """Lends it some padded points, which are measured as `rows` are, until the scope is closed."""
    cdef Layout layout = Layout(data=<const char*>points, n=count, d=rows.d, row_stride=rows.stride * sizeof(double),
                                column_stride=sizeof(double), itemsize=sizeof(double), type=KM_FLOAT64)
    memory_of(&rows.run.arena, <void*>sample, sizeof(Rows))
    memory_of(&rows.run.arena, <void*>sample.weights, sizeof(Rows))
    sample.lie_as(&layout)
    lay_out(sample.weights, count, 1, True, <const char*>weights)
    return open_sample(sample, rows)


cdef void lay_out(Rows sample, int64_t n, int64_t d, bint wide, const char* data) noexcept nogil:
    cdef int itemsize = 8 if wide else 4
    cdef Layout layout = Layout(data=data, n=n, d=d, row_stride=d * itemsize, column_stride=itemsize, itemsize=itemsize,
                                type=KM_FLOAT64 if wide else KM_FLOAT32)
    sample.lie_as(&layout)


cdef double draw_sample(Rows sample, Rows rows) except -1 nogil:
    """Draws by weight. Returns the weight that each row of the sample stands for, in the units of `unit_weight`."""
    cdef int64_t* drawn = <int64_t*>take(memory_of(&rows.run.arena, <void*>rows, sizeof(Rows)), sample.n, sizeof(int64_t))
    cdef double share = draw_strata(rows, sample.n, drawn)
    copy_rows(sample, rows, drawn, sample.n)
    return share


cdef int draw_costly_sample(Rows sample, Centers centers, const int32_t* labels) except -1 nogil:
    """Draws by cost under some centers, into a weighted sample. It may get fewer rows than it has room for."""
    cdef Arena* arena = &sample.run.arena
    cdef int64_t* drawn = <int64_t*>take(memory_of(arena, <void*>centers.rows, sizeof(Rows)), sample.n, sizeof(int64_t))
    cdef double* weights = <double*>take(memory_of(arena, <void*>sample.weights, sizeof(Rows)), sample.n, sizeof(double))
    cdef int64_t count = draw_by_cost(centers, labels, sample.n, drawn, weights)
    lay_out(sample.weights, count, 1, True, <const char*>weights)
    return copy_rows(sample, centers.rows, drawn, count)


cdef int copy_rows(Rows sample, Rows rows, const int64_t* drawn, int64_t count) except -1 nogil:
    cdef Memory* memory = memory_of(&rows.run.arena, <void*>sample, sizeof(Rows))
    cdef Copy job = Copy(<void*>rows, <char*>take(memory, count, sample.row_stride), count, sample.row_stride)
    rows.select(drawn, count)
    rows.run.spread(copy_task, &job, ceil_div(count, rows.capacity), count * (50.0 + rows.d))
    rows.unselect()

    lay_out(sample, count, rows.d, rows.type == KM_FLOAT64, job.out)
    return open_sample(sample, rows)


cdef int open_sample(Rows sample, Rows rows) except -1 nogil:
    sample.scale = rows.scale
    if sample.weights is not None:
        sample.weight = <const double*>sample.weights.data
    sample.open()
    return survey(sample)


cdef double draw_strata(Rows rows, int64_t count, int64_t* drawn) except -1 nogil:
    """One row from each of `count` runs of equal weight, which suits sorted rows as well as any. Returns that weight."""
    cdef bint even = rows.weight == NULL and not rows.has_zero_rows
    cdef double unit = unit_weight(rows), total = rows.n if even else 0, passed = 0, ticket
    cdef int64_t row, last = -1, i
    for row in range(0 if even else rows.n):
        total += weight_of(rows, row) * unit
        heed(rows.run, row)
    row = 0
    for i in range(count):
        ticket = (i + rows.run.uniform()) * (total / count)
        while not even and row < rows.n and passed <= ticket:
            passed += weight_of(rows, row) * unit
            last = row if weight_of(rows, row) > 0 else last
            row += 1
            heed(rows.run, row)
        drawn[i] = min(<int64_t>ticket, rows.n - 1) if even else last
    return total / count


cdef void copy_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Copy* job = <Copy*>context
    cdef int64_t start = index * (<Rows>job.rows).capacity, i
    cdef km_batch* batch = (<Rows>job.rows).fetch(thread, start, NULL,
                                                  min(<int64_t>(<Rows>job.rows).capacity, job.count - start))
    for i in range(batch.count):
        memcpy(job.out + (start + i) * job.row_bytes, batch.row[i], job.row_bytes)
