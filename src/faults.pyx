"""Errors about the values of some rows. The fast passes only notice that something is wrong; this finds out what."""

from libc.math cimport isfinite, isnan
from libc.stdint cimport int64_t

from .kernels cimport km_batch, km_digits
from .rows cimport number_of, value_at, values_in, weight_of


cdef int require_weight(Rows rows) except -1 nogil:
    """The weights have been checked, but under cosine all of the weight may lie on zero rows."""
    cdef int64_t row
    for row in range(rows.n):
        if weight_of(rows, row) > 0:
            return 0
    return reject('X has only zero rows, which have no direction for metric="cosine"', 0)


cdef int require_finite_centers(Rows rows) except -1 nogil:
    """For rows that hold centers."""
    cdef Fault fault = find_fault(rows)
    if fault.row >= 0:
        reject("center {} has NaN or infinity; centers must be finite", number_of(rows, fault.row))
    return 0


cdef int complain(Rows rows) except -1 nogil:
    """Raises the reason why some distance was not finite."""
    rows.unselect()  # so that a row has the caller's number
    cdef Fault fault = find_fault(rows)
    if fault.row < 0:
        return reject("distances between the rows of X and the centers overflow float64; scale X or the weights down", 0)
    if fault.column < 0:
        return reject("row {} of X is too short to be given length 1 in float64; scale X up", fault.row)
    return reject_value(rows, fault.row, fault.column, fault.value)


cdef struct Fault:
    int64_t row
    int64_t column
    double value


cdef Fault find_fault(Rows rows) noexcept nogil:
    """The first value, or else cosine's factor (column -1), that is not finite. Row -1 if there is none."""
    cdef km_digits digits = km_digits(largest=0, finest=0)
    cdef km_batch* batch
    cdef int64_t start = 0, j
    cdef int i
    while start < rows.n:
        batch = rows.fetch(0, start, NULL, min(<int64_t>rows.capacity, rows.n - start))
        if not rows.sparse:
            rows.run.kernels.survey(batch, &digits)
        for i in range(batch.count):
            for j in range(0 if isfinite(digits.largest) and not rows.sparse else values_in(batch, i)):
                if not isfinite(value_at(batch.row[i], batch.wide, j)):
                    return Fault(start + i, batch.stored[i].column[j] if rows.sparse else j,
                                 value_at(batch.row[i], batch.wide, j))
            if batch.unit != NULL and not isfinite(batch.unit[i]):
                return Fault(start + i, -1, 0)
        start += batch.count
    return Fault(-1, -1, 0)


cdef int reject_value(Rows rows, int64_t row, int64_t column, double value) except -1 with gil:
    name = column if rows.names is None else f'"{rows.names[column]}"'
    if isnan(value):
        raise ValueError(f"X has NaN at row {row}, column {name}; drop or fill missing values first")
    raise ValueError(f"X has infinity at row {row}, column {name}; drop or replace infinite values first")


cdef int reject(const char* message, int64_t row) except -1 with gil:
    raise ValueError(message.decode().format(row))
