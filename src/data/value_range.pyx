"""The first pass of a fit. It checks that the values are finite, and finds the range of their binary digits."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..runtime.arena cimport Scope, alloc, alloc_each, close_scope, open_scope
from ..runtime.context cimport set_flag
from ..runtime.kernels cimport KM_FLOAT64, KM_OVERREAD, KM_TILE, km_batch, km_value_range
from .errors cimport raise_nonfinite
from .metric cimport normalizes
from .reader cimport fetch, reserve_batches
from .rows cimport dense_layout, set_layout

cdef enum:
    BATCHES_PER_TASK = 16


cdef struct Scan:
    const Rows* rows
    km_value_range** ranges  # what each thread has seen
    double* inverse_norm  # gets each row's inverse norm, or is NULL
    bint has_zero_rows


cdef int scan_rows(Context context, Rows* rows, Memory* memory) except -1 nogil:
    """Finds the ranges of the values and of the weights, and raises the error for a value that is not finite.

    If the metric normalizes the rows, it finds their inverse norms and their zero rows instead of the values' range.
    """
    cdef Scan job = Scan(rows, NULL, NULL, False)
    rows.inverse_norm = NULL
    if normalizes(rows.metric):  # kernels read a batch's inverse norms up to a multiple of KM_TILE
        job.inverse_norm = <double*>alloc(memory, rows.n + KM_TILE, sizeof(double))
        memset(job.inverse_norm + rows.n, 0, KM_TILE * sizeof(double))
    run_scan(context, &job, &rows.ranges.values)
    rows.inverse_norm, rows.has_zero_rows = job.inverse_norm, job.has_zero_rows
    return scan_weights(context, rows)


cdef int scan_weights(Context context, Rows* rows) except -1 nogil:
    """Sets the range of the weights, by scanning them as rows of one column."""
    cdef Rows column
    cdef Scan job = Scan(&column, NULL, NULL, False)
    rows.ranges.weights = km_value_range(largest=0, finest=INFINITY)
    if rows.weight != NULL:
        memset(&column, 0, sizeof(Rows))
        set_layout(&column, dense_layout(rows.weight, rows.n, 1, 1, True))
        run_scan(context, &job, &rows.ranges.weights)
    return 0


cdef int run_scan(Context context, Scan* job, km_value_range* whole) except -1 nogil:
    reserve_batches(context, job.rows)
    cdef Scope scope = open_scope(&context.arena)
    cdef int thread
    job.ranges = <km_value_range**>alloc_each(scope.memory, context.threads, 1, sizeof(km_value_range))
    for thread in range(context.threads):
        whole[0] = job.ranges[thread][0] = km_value_range(largest=0, finest=INFINITY)
    context.parallel_for(scan_task, job, job.rows.n, job.rows.batch_rows * BATCHES_PER_TASK,
                         job.rows.n * (2 + job.rows.d / 4.0))
    for thread in range(context.threads):
        whole.largest = max(whole.largest, job.ranges[thread].largest)
        whole.finest = min(whole.finest, job.ranges[thread].finest)
    close_scope(&scope)
    return 0 if isfinite(whole.largest) else raise_nonfinite(context, job.rows)


cdef void scan_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Scan* job = <Scan*>data
    cdef const Rows* rows = job.rows
    cdef km_value_range* seen = job.ranges[thread]
    cdef bint contiguous = rows.in_place and rows.row_stride == rows.d * rows.column_stride
    cdef km_batch* batch
    cdef km_batch joined
    cdef int i
    while start < end:
        batch = fetch(context, rows, thread, start, NULL, end - start)
        if job.inverse_norm != NULL:  # a value that is not finite makes its row's inverse norm infinite
            memcpy(job.inverse_norm + start, batch.inverse_norm, batch.count * sizeof(double))
            if not context.batches.of_thread[thread].all_ordinary:
                for i in range(batch.count):
                    if not 0 < batch.inverse_norm[i] < INFINITY:
                        seen.largest = max(seen.largest, batch.inverse_norm[i])
                        set_flag(&job.has_zero_rows)
        elif rows.sparse:
            scan_sparse(context, rows, start, start + batch.count, seen)
        elif contiguous and batch.row[batch.count - 1] == batch.row[0] + (batch.count - 1) * rows.row_stride:
            joined = batch[0]  # short rows are scanned faster as one long row
            joined.count, joined.d = 1, batch.count * rows.d
            context.kernels.scan_values(&joined, seen)
        else:
            context.kernels.scan_values(batch, seen)
        start += batch.count


cdef void scan_sparse(Context context, const Rows* rows, int64_t start, int64_t end, km_value_range* seen) noexcept nogil:
    """Scans the stored values as one long row. Those at the array's end are copied, because the kernel reads past them."""
    cdef char last[2 * KM_OVERREAD]  # up to KM_OVERREAD bytes of values, and as many for the kernel to read past them
    cdef int64_t size = rows.column_stride, count = rows.starts[end] - rows.starts[start]
    cdef int64_t copied = min(count, KM_OVERREAD // size) if rows.starts[rows.n] - rows.starts[end] < KM_OVERREAD else 0
    cdef const char* values = rows.data + rows.starts[start] * size
    cdef km_batch joined = km_batch(&values, NULL, 1, rows.type == KM_FLOAT64, count - copied, False, NULL)
    if joined.d:
        context.kernels.scan_values(&joined, seen)
    if copied:
        values, joined.d = <const char*>memcpy(last, values + joined.d * size, copied * size), copied
        context.kernels.scan_values(&joined, seen)
