"""Errors about the values in some rows. The fast passes only notice that something is wrong; this module finds it."""

from libc.math cimport isfinite, isnan

from ..runtime.kernels cimport km_batch, km_value_range
from .batch cimport value_at, values_in
from .reader cimport fetch
from .rows cimport input_row, subset, weight_of


cdef struct BadValue:
    int64_t row  # -1 if there is none
    int64_t column  # -1 if the values are finite, but the row cannot be normalized
    double value


cdef int require_weight(const Rows* rows) except -1 nogil:
    """Raises an error unless some row has weight. Python has checked the weights, but all may belong to zero rows."""
    cdef int64_t row
    for row in range(rows.n):
        if weight_of(rows, row) > 0:
            return 0
    return raise_value_error('X has only zero rows, which have no direction for metric="cosine"', 0)


cdef int require_finite_centers(Context context, const Rows* centers) except -1 nogil:
    cdef BadValue bad = find_bad_value(context, centers)
    if bad.row >= 0:
        raise_value_error("center {} has NaN or infinity; centers must be finite", input_row(centers, bad.row))
    return 0


cdef int raise_nonfinite(Context context, const Rows* rows) except -1 nogil:
    """Raises the reason why some distance was not finite. Rows are numbered as in the input, also for a subset."""
    cdef Rows whole = subset(rows, NULL, rows.input_n)
    cdef BadValue bad = find_bad_value(context, &whole)
    if bad.row < 0:
        raise_value_error("distances between the rows of X and the centers overflow float64; scale X or the weights down", 0)
    if bad.column < 0:
        raise_value_error("row {} of X is too short to be given length 1 in float64; scale X up", bad.row)
    return raise_bad_value(rows, bad)


cdef BadValue find_bad_value(Context context, const Rows* rows) noexcept nogil:
    """Finds the first value or inverse norm that is not finite. A kernel first tells whether a dense batch has one."""
    cdef km_value_range seen = km_value_range(largest=0, finest=0)
    cdef km_batch* batch
    cdef int64_t start = 0, j
    cdef int i
    while start < rows.n:
        batch = fetch(context, rows, 0, start, NULL, rows.n - start)
        if not rows.sparse:
            context.kernels.scan_values(batch, &seen)
        for i in range(batch.count):
            if rows.sparse or not isfinite(seen.largest):
                for j in range(values_in(batch, i)):
                    if not isfinite(value_at(batch, i, j)):
                        return BadValue(start + i, batch.sparse[i].column[j] if rows.sparse else j, value_at(batch, i, j))
            if batch.inverse_norm != NULL and not isfinite(batch.inverse_norm[i]):
                return BadValue(start + i, -1, 0)
        start += batch.count
    return BadValue(-1, -1, 0)


cdef int raise_bad_value(const Rows* rows, BadValue bad) except -1 with gil:
    name = bad.column if rows.names == NULL or <object>rows.names is None else f'"{(<object>rows.names)[bad.column]}"'
    if isnan(bad.value):
        raise ValueError(f"X has NaN at row {bad.row}, column {name}; drop or fill missing values first")
    raise ValueError(f"X has infinity at row {bad.row}, column {name}; drop or replace infinite values first")


cdef int raise_value_error(const char* message, int64_t number) except -1 with gil:
    """The number takes the place of any {} in the message."""
    raise ValueError(message.decode().format(number))
