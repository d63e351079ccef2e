"""A copy of some rows, drawn by weight, so that each stands for an equal share of all."""

from libc.string cimport memcpy

from .arena cimport Memory, Scope, close_scope, memory_of, open_scope, take
from .arrays cimport Layout
from .kernels cimport KM_FLOAT32, KM_FLOAT64, ceil_div, km_batch
from .rows cimport unit_weight, weight_of
from .run cimport heed
from .survey cimport survey


cdef struct Copy:
    void* rows
    char* out
    int64_t count, row_bytes


cdef Rows sample_for(Rows rows, int64_t size):
    """It has a shape, and no values until it is drawn."""
    cdef Rows sample = Rows.__new__(Rows)
    sample.run, sample.metric = rows.run, rows.metric
    lay_out(sample, rows, size, b"")
    return sample


cdef void lay_out(Rows sample, Rows rows, int64_t size, const char* data) noexcept nogil:
    cdef int itemsize = 8 if rows.type == KM_FLOAT64 else 4
    cdef Layout layout = Layout(data=data, n=size, d=rows.d, row_stride=rows.d * itemsize, column_stride=itemsize,
                                itemsize=itemsize, type=KM_FLOAT64 if itemsize == 8 else KM_FLOAT32)
    sample.lie_as(&layout)


cdef double draw_sample(Rows sample, Rows rows) except -1 nogil:
    """Returns the weight that each row of the sample stands for, in the units of `unit_weight`."""
    cdef Memory* memory = memory_of(&rows.run.arena, <void*>sample, sizeof(Rows))
    cdef Copy job = Copy(<void*>rows, <char*>take(memory, sample.n, sample.row_stride), sample.n, sample.row_stride)
    cdef Scope scope = open_scope(&rows.run.arena)
    cdef int64_t* drawn = <int64_t*>take(memory_of(&rows.run.arena, <void*>rows, sizeof(Rows)), sample.n, sizeof(int64_t))
    cdef double share = draw_strata(rows, sample.n, drawn)
    rows.select(drawn, sample.n)
    rows.run.spread(copy_task, &job, ceil_div(sample.n, rows.capacity), sample.n * (50.0 + rows.d))
    rows.unselect()
    close_scope(&scope)

    lay_out(sample, rows, sample.n, job.out)
    sample.scale = rows.scale
    sample.open()
    survey(sample)
    return share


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
