"""The origin for screening sparse rows.

It is zero in most columns, so that the rows stay sparse. But a column such as a timestamp, whose values are large and
alike, would make the screen's error larger than every distance between centers. Such columns are centered.
"""

from libc.math cimport fabs, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..data.batch cimport normalized_value_at
from ..data.reader cimport fetch
from ..data.rows cimport scale_of
from ..runtime.arena cimport alloc, alloc_zeroed
from ..runtime.arithmetic cimport TINY
from ..runtime.kernels cimport km_batch
from .regions cimport Cut

cdef enum:
    SAMPLED_ROWS = 64
    MIN_ROWS = 128  # with fewer, looking for such columns takes longer than it saves
    SIZED_VALUES = 8  # this many values of each sampled row are enough for an average size
    ALIKE = 8  # two values are alike if they differ by less than one part in this many
    # A column is centered if its value is like the one before in at least one sampled row in ALIKE_SHARE, and if either all
    # sampled rows have it or it is LARGE_BITS binary digits larger than a typical value.
    ALIKE_SHARE = 8
    LARGE_BITS = 8

cdef extern from *:
    const double MAX_ORIGIN "1e150"  # its square is finite


cdef double choose_sparse_origin(Context context, const Rows* rows, km_centering* packing, Regions* regions,
                                 Memory* memory) except? -1 nogil:
    """Writes the origin and lists the centered columns. Returns a length midway between the typical and the largest values.

    If some rows lack a centered column, they make a second region, whose origin is zero.
    """
    cdef int count = min(rows.n, <int64_t>SAMPLED_ROWS), exponent = 0, i
    cdef double largest = 0, exponents = 0, size
    cdef int64_t sized = 0, part, e
    cdef km_batch* batch
    for i in range(count):
        batch = sampled_row(context, rows, i, count)
        if batch.sparse[0].count == 0:
            continue
        for part in range(SIZED_VALUES):
            e = part * (batch.sparse[0].count - 1) // (SIZED_VALUES - 1)
            size = fabs(normalized_value_at(batch, 0, e)) * scale_of(rows, batch.sparse[0].column[e])
            if 0 < size < 1 / TINY:
                frexp(size, &exponent)
                sized, exponents, largest = sized + 1, exponents + exponent, max(largest, size)
    cdef double typical = ldexp(1, <int>(exponents / max(sized, 1)))
    regions.count, regions.main, regions.saw_zero_rows = 1, 0, False
    if rows.n >= MIN_ROWS:
        center_columns(context, rows, packing, ldexp(typical, LARGE_BITS), regions, memory)
    return sqrt(typical) * sqrt(max(largest, packing.origin_length))


cdef int center_columns(Context context, const Rows* rows, km_centering* packing, double large, Regions* regions,
                        Memory* memory) except -1 nogil:
    cdef uint8_t* seen = <uint8_t*>alloc_zeroed(memory, rows.d, 2)  # how many of the sampled rows have each column
    cdef uint8_t* alike = seen + rows.d  # how often its value was like the one before
    # A centered column is stored in at least one in ALIKE_SHARE of the sampled rows, which limits how many there can be.
    cdef int32_t* centered = <int32_t*>alloc(memory, min(rows.d, ALIKE_SHARE * rows.longest), sizeof(int32_t))
    cdef double* last = packing.factor  # each column's last value. It borrows the factors, which are set later
    cdef double value, size
    cdef int64_t e, j
    cdef km_batch* batch
    cdef int i
    for i in range(SAMPLED_ROWS):
        batch = sampled_row(context, rows, i, SAMPLED_ROWS)
        for e in range(batch.sparse[0].count):
            j, value = batch.sparse[0].column[e], normalized_value_at(batch, 0, e)
            if ALIKE * fabs(value - last[j]) < fabs(value):
                packing.origin[j] = value
                alike[j] += 1
            last[j] = value
            seen[j] += 1
    packing.centered = centered
    for j in range(rows.d):
        if alike[j]:
            size = fabs(packing.origin[j]) * scale_of(rows, j)
            if alike[j] * ALIKE_SHARE >= SAMPLED_ROWS and size < MAX_ORIGIN and (seen[j] == SAMPLED_ROWS or size > large):
                centered[packing.n_centered] = j
                packing.n_centered += 1
                packing.origin_length += size * size
                if seen[j] < SAMPLED_ROWS and regions.count == 1:
                    regions.cuts[0], regions.count = Cut(j, packing.origin[j] / 2, packing.origin[j] < 0, 0), 2
            else:
                packing.origin[j] = 0
    packing.origin_length = sqrt(packing.origin_length)
    return 0


cdef inline km_batch* sampled_row(Context context, const Rows* rows, int i, int count) noexcept nogil:
    return fetch(context, rows, 0, <int64_t>((i + 0.5) * rows.n / count), NULL, 1)
