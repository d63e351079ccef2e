"""Reading rows batch by batch, whatever the input's type and layout."""

from libc.string cimport memcpy, memset

from ..runtime.arena cimport Memory, alloc, alloc_each, memory_of_fields
from ..runtime.arithmetic cimport round_up
from ..runtime.context cimport BatchBuffer, BatchBuffers
from ..runtime.kernels cimport KM_FLOAT64, KM_TILE, km_sparse_row
from .metric cimport find_inverse_norms, is_zero_row, normalizes
from .rows cimport input_row


cdef int reserve_batches(Context context, const Rows* rows) except -1 nogil:
    """Makes every thread's buffer large enough for a batch of these rows, until the present scope is closed."""
    cdef BatchBuffers* buffers = &context.batches
    cdef int64_t n = max(buffers.max_rows, round_up(rows.batch_rows, KM_TILE))
    cdef int64_t size = max(buffers.max_bytes, 0 if rows.sparse else rows.batch_rows * rows.d * value_bytes(rows))
    if n == buffers.max_rows and size == buffers.max_bytes:
        return 0
    cdef Memory* memory = memory_of_fields(&context.arena, <char*>buffers, sizeof(BatchBuffers))
    cdef BatchBuffer* buffer
    cdef int thread
    buffers[0] = BatchBuffers(<BatchBuffer**>alloc_each(memory, context.threads, 1, sizeof(BatchBuffer)), n, size)
    for thread in range(context.threads):
        buffer = buffers.of_thread[thread]
        buffer.batch.row = <const char**>alloc(memory, n, 2 * sizeof(char*) + sizeof(km_sparse_row) + sizeof(double))
        buffer.source = buffer.batch.row + n
        buffer.sparse = <km_sparse_row*>(buffer.source + n)
        buffer.inverse_norm = <double*>memset(buffer.sparse + n, 0, n * sizeof(double))
        buffer.staging = <char*>alloc(memory, size, 1)
    return 0


cdef inline int64_t value_bytes(const Rows* rows) noexcept nogil:
    """A batch holds float64 rows as they are, and all other types as float32."""
    return sizeof(double) if rows.type == KM_FLOAT64 else sizeof(float)


cdef km_batch* fetch(Context context, const Rows* rows, int thread, int64_t start, const int32_t* picks,
                     int64_t count) noexcept nogil:
    """A batch of rows start + picks[i], or start + i without `picks`. It has as many of the `count` rows as fit in one.

    A thread has one batch at a time, so its next fetch, from any rows, replaces this one.
    """
    cdef km_batch* batch = fetch_columns(context, rows, thread, start, picks, count, 0, rows.d)
    if normalizes(rows.metric):
        attach_inverse_norms(context, rows, context.batches.of_thread[thread], start, picks)
    return batch


cdef km_batch* fetch_columns(Context context, const Rows* rows, int thread, int64_t start, const int32_t* picks,
                             int64_t wanted, int64_t column, int64_t columns) noexcept nogil:
    """Like `fetch`, for `columns` columns from `column` on. The batch has no inverse norms, and sparse rows stay whole."""
    cdef BatchBuffer* buffer = context.batches.of_thread[thread]
    cdef km_batch* batch = &buffer.batch
    cdef const char** row = batch.row
    cdef const char** source = row if rows.in_place else buffer.source
    cdef int64_t stride = rows.row_stride, size = columns * value_bytes(rows)
    cdef const char* first = rows.data + column * rows.column_stride
    cdef const char* last_safe = rows.last_safe
    cdef int count = min(wanted, <int64_t>rows.batch_rows), last = 0, i
    batch.count, batch.d, batch.float64, batch.inverse_norm = count, columns, rows.type == KM_FLOAT64, NULL
    if rows.sparse:
        return fetch_sparse(rows, buffer, start, picks)
    batch.sparse, batch.scattered = NULL, picks != NULL or rows.index != NULL
    if rows.index != NULL:
        for i in range(count):
            source[i] = first + rows.index[start + (picks[i] if picks != NULL else i)] * stride
    else:
        first += start * stride
        last = context.kernels.locate_rows(source, first, stride, picks, count)

    if not rows.in_place:
        context.kernels.locate_rows(row, buffer.staging, size, NULL, count)
        context.kernels.convert_rows(batch, source, rows.column_stride, rows.type)
        batch.scattered = False
    elif rows.index != NULL or first > last_safe or first + last * stride > last_safe:
        for i in range(count):  # rows at the end of the array are copied, so that kernels can read past them
            if row[i] > last_safe:
                row[i] = <const char*>memcpy(buffer.staging + i * size, row[i], size)
        for i in range(count, round_up(count, KM_TILE)):
            row[i] = row[0]
    return batch


cdef bint read_row(Context context, const Rows* rows, int thread, int64_t row, double* point) noexcept nogil:
    """Writes one row as a padded float64 point, normalized if the metric says so. Returns False for a zero row."""
    cdef const char* values = rows.data + row * rows.row_stride
    cdef km_batch single = km_batch(&values, NULL, 1, rows.type == KM_FLOAT64, rows.d, False, NULL)
    cdef km_batch* batch = &single  # a row that kernels can read where it lies needs no `fetch`
    if not rows.in_place or rows.sparse or values > rows.last_safe or rows.index != NULL or normalizes(rows.metric):
        batch = fetch(context, rows, thread, row, NULL, 1)
    context.kernels.read_points(batch, point, rows.stride)
    return not is_zero_row(batch, 0)


cdef km_batch* fetch_sparse(const Rows* rows, BatchBuffer* buffer, int64_t start, const int32_t* picks) noexcept nogil:
    cdef int64_t row
    cdef int i
    buffer.batch.sparse, buffer.batch.scattered = buffer.sparse, False
    for i in range(buffer.batch.count):
        row = input_row(rows, start + (picks[i] if picks != NULL else i))
        buffer.batch.row[i] = rows.data + rows.starts[row] * rows.column_stride
        buffer.sparse[i] = km_sparse_row(rows.columns + rows.starts[row], rows.starts[row + 1] - rows.starts[row])
    return &buffer.batch


cdef void attach_inverse_norms(Context context, const Rows* rows, BatchBuffer* buffer, int64_t start,
                               const int32_t* picks) noexcept nogil:
    """Gives a batch the inverse norms that a scan has kept or, before a scan, finds them."""
    cdef double* out = buffer.inverse_norm
    cdef const double* kept = rows.inverse_norm
    cdef int count = buffer.batch.count, i
    buffer.batch.inverse_norm = out
    if kept == NULL:
        buffer.all_ordinary = find_inverse_norms(context, &buffer.batch, out)
    elif rows.index != NULL:
        for i in range(count):
            out[i] = kept[rows.index[start + (picks[i] if picks != NULL else i)]]
    elif picks != NULL:
        for i in range(count):
            out[i] = kept[start + picks[i]]
    else:
        buffer.batch.inverse_norm = <double*>kept + start
