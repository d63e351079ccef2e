"""The first pass of a fit: are the values finite, and which binary digits do they span?"""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .arena cimport memory_of, take
from .faults cimport complain
from .kernels cimport KM_OVERREAD, KM_TILE, batch_of, ceil_div, km_batch, km_digits
from .run cimport raise_flag

cdef enum:
    SURVEY_BATCHES = 16  # in a task


cdef struct Survey:
    void* rows
    double* unit


cdef int survey(Rows rows) except -1 nogil:
    """Sets the rows' `digits` or, under cosine, each row's factor. Raises the error for a value that is not finite."""
    cdef Survey job = Survey(<void*>rows, NULL)
    cdef int thread
    rows.digits, rows.unit = km_digits(largest=0, finest=INFINITY), NULL
    for thread in range(rows.run.threads):
        rows.readers[thread].digits = rows.digits
    if rows.metric.unit:
        job.unit = <double*>take(memory_of(&rows.run.arena, <void*>rows, sizeof(Rows)), rows.n + KM_TILE, sizeof(double))
        memset(job.unit + rows.n, 0, KM_TILE * sizeof(double))
    rows.run.spread(survey_task, &job, ceil_div(rows.n, rows.capacity * SURVEY_BATCHES), rows.n * (2 + rows.d / 4.0))
    for thread in range(rows.run.threads):
        rows.digits.largest = max(rows.digits.largest, rows.readers[thread].digits.largest)
        rows.digits.finest = min(rows.digits.finest, rows.readers[thread].digits.finest)
    if not isfinite(rows.digits.largest):
        complain(rows)
    rows.unit = job.unit
    return 0 if rows.weights is None else survey(rows.weights)


cdef void survey_task(void* context, int64_t index, int thread) noexcept nogil:
    survey_rows(<Rows>(<Survey*>context).rows, (<Survey*>context).unit, index, thread)


cdef void survey_rows(Rows rows, double* unit, int64_t index, int thread) noexcept nogil:
    cdef int64_t start = index * rows.capacity * SURVEY_BATCHES
    cdef int64_t end = min(rows.n, start + rows.capacity * SURVEY_BATCHES)
    cdef km_digits* digits = &rows.readers[thread].digits
    cdef bint adjoining = rows.in_place and rows.row_stride == rows.d * rows.column_stride
    cdef km_batch* batch
    cdef km_batch whole
    cdef int i
    while start < end:
        batch = rows.fetch(thread, start, NULL, min(<int64_t>rows.capacity, end - start))
        if unit != NULL:  # a value that is not finite shows in its row's factor, and the digits are not needed
            memcpy(unit + start, batch.unit, batch.count * sizeof(double))
            for i in range(0 if rows.readers[thread].ordinary else batch.count):
                if not 0 < batch.unit[i] < INFINITY:
                    digits.largest = max(digits.largest, batch.unit[i])
                    raise_flag(&rows.has_zero_rows)
        elif rows.sparse:
            survey_stored(rows, start, start + batch.count, digits)
        elif adjoining and batch.row[batch.count - 1] == batch.row[0] + (batch.count - 1) * rows.row_stride:
            whole = batch[0]  # short rows are surveyed faster as one long row
            whole.count, whole.d = 1, batch.count * rows.d
            rows.run.kernels.survey(&whole, digits)
        else:
            rows.run.kernels.survey(batch, digits)
        start += batch.count


cdef void survey_stored(Rows rows, int64_t start, int64_t end, km_digits* digits) noexcept nogil:
    """The rows' values as one long row, but for the very last ones, which are copied so that the kernel can read on."""
    cdef char last[3 * KM_OVERREAD]
    cdef int64_t size = rows.column_stride, count = rows.starts[end] - rows.starts[start]
    cdef int64_t copied = min(count, KM_OVERREAD // size) if rows.starts[rows.n] - rows.starts[end] < KM_OVERREAD else 0
    cdef const char* values = rows.data + rows.starts[start] * size
    cdef km_batch whole = batch_of(&values, 1, count - copied)
    whole.wide = size == 8
    if whole.d:
        rows.run.kernels.survey(&whole, digits)
    if copied:
        values, whole.d = <const char*>memcpy(last, values + whole.d * size, copied * size), copied
        rows.run.kernels.survey(&whole, digits)
