"""The origin for screening sparse rows.

It is zero in most columns, so that the rows stay sparse. But a column such as a timestamp, whose values are large and
alike, would make the screen's error larger than every gap between centers. Such columns are centered.
"""

from libc.math cimport fabs, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t

from .arena cimport take, zeros
from .kernels cimport km_batch
from .regions cimport Cut
from .rows cimport value_at

cdef enum:
    SAMPLED_ROWS = 64
    LEAST_ROWS = 128  # for fewer, looking for such columns takes longer than it saves
    SIZED_VALUES = 8  # of each sampled row; enough for an average
    ALIKE = 8  # two values are alike if they differ by less than one part in this many
    ALIKE_SHARE = 8  # a column can be centered if its value is like the last in one of this many rows,
    LARGE_BITS = 8  # and if either all rows have it or it is this many binary digits larger than a typical value


cdef double choose_sparse_origin(Rows rows, km_frame* packing, Regions* regions, Memory* memory) except? -1 nogil:
    """Writes the origin and lists the centered columns. Returns a length that suits both the small and the large values.

    If some rows lack a centered column, they make a second region, which needs no origin.
    """
    cdef int count = min(rows.n, <int64_t>SAMPLED_ROWS), exponent = 0, i
    cdef double largest = 0, exponents = 0, size
    cdef int64_t sized = 0, part, e
    cdef km_batch* batch
    for i in range(count):
        batch = sampled_row(rows, i, count)
        if batch.stored[0].count == 0:
            continue
        for part in range(SIZED_VALUES):
            e = part * (batch.stored[0].count - 1) // (SIZED_VALUES - 1)
            size = size_of(rows, batch.stored[0].column[e], stored_value(batch, e))
            if 0 < size < 1e300:
                frexp(size, &exponent)
                sized, exponents, largest = sized + 1, exponents + exponent, max(largest, size)
    cdef double typical = ldexp(1, <int>(exponents / max(sized, 1)))
    regions.count, regions.main = 1, 0
    if rows.n >= LEAST_ROWS:
        center_columns(rows, packing, ldexp(typical, LARGE_BITS), regions, memory)
    return sqrt(typical) * sqrt(max(largest, packing.origin_length))


cdef int center_columns(Rows rows, km_frame* packing, double large, Regions* regions, Memory* memory) except -1 nogil:
    cdef uint8_t* seen = <uint8_t*>zeros(memory, rows.d, 2)  # in how many of the sampled rows
    cdef uint8_t* alike = seen + rows.d  # and how often like the value before
    cdef int32_t* centered = <int32_t*>take(memory, min(rows.d, ALIKE_SHARE * rows.longest), sizeof(int32_t))
    cdef double* last = packing.gain  # which is set later
    cdef double value, size
    cdef int64_t e, j
    cdef km_batch* batch
    cdef int i
    for i in range(SAMPLED_ROWS):
        batch = sampled_row(rows, i, SAMPLED_ROWS)
        for e in range(batch.stored[0].count):
            j, value = batch.stored[0].column[e], stored_value(batch, e)
            if ALIKE * fabs(value - last[j]) < fabs(value):
                packing.origin[j] = value
                alike[j] += 1
            last[j] = value
            seen[j] += 1
    packing.centered = centered
    for j in range(rows.d):
        if alike[j]:
            size = size_of(rows, j, packing.origin[j])
            if alike[j] * ALIKE_SHARE >= SAMPLED_ROWS and size < 1e150 and (seen[j] == SAMPLED_ROWS or size > large):
                centered[packing.n_centered] = j
                packing.n_centered += 1
                packing.origin_length += size * size
                if seen[j] < SAMPLED_ROWS and regions.count == 1:
                    regions.cuts[0], regions.count = Cut(j, packing.origin[j] / 2, packing.origin[j] < 0, 0), 2
            else:
                packing.origin[j] = 0
    packing.origin_length = sqrt(packing.origin_length)
    return 0


cdef inline km_batch* sampled_row(Rows rows, int i, int count) noexcept nogil:
    return rows.fetch(0, <int64_t>((i + 0.5) * rows.n / count), NULL, 1)


cdef inline double stored_value(const km_batch* batch, int64_t e) noexcept nogil:
    return value_at(batch.row[0], batch.wide, e) * (batch.unit[0] if batch.unit != NULL else 1)


cdef inline double size_of(Rows rows, int64_t column, double value) noexcept nogil:
    """In the referee's units."""
    return fabs(value) * (rows.scale[column] if rows.scale != NULL else 1)
