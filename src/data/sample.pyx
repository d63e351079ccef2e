"""Samples of the rows, for fits in memory and for chunks on a worker alike."""

from libc.string cimport memcpy

from ..runtime.arena cimport alloc
from ..runtime.context cimport poll_interrupt
from ..runtime.kernels cimport KM_FLOAT64, km_batch
from .reader cimport fetch
from .rows cimport all_weigh_one, dense_layout, set_layout, subset, weight_factor, weight_of


cdef struct Copying:
    const Rows* rows
    char* out
    int64_t row_bytes


cdef Dataset new_sample(const Rows* rows, int64_t size, bint float64):
    """A Dataset with the shape of a sample of these rows. It has no values until it is filled."""
    cdef Dataset sample = Dataset.__new__(Dataset)
    sample.rows.metric = rows.metric
    set_layout(&sample.rows, dense_layout(b"", size, rows.d, rows.d, float64))
    return sample


cdef int copy_into_sample(Context context, const Rows* rows, const int64_t* drawn, int64_t count, const double* weights,
                          Dataset sample, Memory* memory) except -1 nogil:
    """Fills a sample with a copy of the rows that have been drawn. `weights` has one for each of them, or is NULL."""
    cdef Rows chosen = subset(rows, drawn, count)
    cdef Copying job = Copying(&chosen, <char*>alloc(memory, count, sample.rows.row_stride), sample.rows.row_stride)
    context.parallel_for(copy_task, &job, count, rows.batch_rows, count * (50.0 + rows.d))
    return sample.fill(context, dense_layout(job.out, count, rows.d, rows.d, rows.type == KM_FLOAT64), weights, rows.scale)


cdef void copy_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Copying* job = <Copying*>data
    cdef km_batch* batch = fetch(context, job.rows, thread, start, NULL, end - start)
    cdef int64_t i
    for i in range(batch.count):
        memcpy(job.out + (start + i) * job.row_bytes, batch.row[i], job.row_bytes)


cdef double draw_by_weight(Context context, const Rows* rows, int64_t count, int64_t* drawn) except -1 nogil:
    """Cuts the rows into `count` strata of equal weight, and draws one row from each. This suits sorted rows too.

    Returns the weight of a stratum, which is what each drawn row stands for.
    """
    cdef double factor = weight_factor(rows), total = 0, passed = 0, target
    cdef int64_t row, last = -1, i
    if all_weigh_one(rows):
        for i in range(count):
            drawn[i] = min(<int64_t>((i + context.uniform()) * (<double>rows.n / count)), rows.n - 1)
        return <double>rows.n / count
    for row in range(rows.n):
        total += weight_of(rows, row) * factor
        poll_interrupt(context, row)
    row = 0
    for i in range(count):
        target = (i + context.uniform()) * (total / count)
        while row < rows.n and passed <= target:
            passed += weight_of(rows, row) * factor
            last = row if weight_of(rows, row) > 0 else last
            row += 1
            poll_interrupt(context, row)
        drawn[i] = last
    return total / count / factor


cdef int random_order(Context context, int64_t n, RowNumber* order) except -1 nogil:
    """Writes the numbers below n in random order, by the inside-out form of the Fisher-Yates shuffle."""
    cdef int64_t i, other
    for i in range(n):
        other = min(i, <int64_t>(context.uniform() * (i + 1)))
        order[i] = order[other] if other < i else i
        order[other] = i
        poll_interrupt(context, i)
    return 0
