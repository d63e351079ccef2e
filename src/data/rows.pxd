# A Rows says where some rows lie and what is known about them. Functions take a `const Rows*`, and read the values batch by
# batch through reader.pyx. A function that needs a variant of the rows changes a copy of the struct, as `subset` does.

from libc.stdint cimport int32_t, int64_t

from ..runtime.arithmetic cimport TINY, clamp, round_up
from ..runtime.arrays cimport Layout
from ..runtime.kernels cimport (KM_BATCH, KM_FLOAT32, KM_FLOAT64, KM_OVERREAD, KM_PARTS, KM_TILE, KM_UINT8, km_type,
                                km_value_range)
from ..runtime.tuning cimport MAX_SCREENED_COLUMNS
from .metric cimport Metric

cdef enum:
    BATCH_VALUES = 16384  # a converted batch of this many values stays in the second-level cache


# These ranges fix the grid of the exact sums. When a chunk of a larger input is summed, they describe that whole input.
cdef struct Ranges:
    int64_t n_rows
    km_value_range values
    km_value_range weights


cdef struct Rows:
    const char* data
    km_type type
    int64_t n, d
    int64_t row_stride, column_stride  # in bytes
    bint in_place  # kernels can read the values where they are, without a conversion
    const char* last_safe  # kernels read past a row's end, which is safe for rows that start no later than this
    int64_t stride  # the values in a padded float64 point
    int batch_rows  # the most rows in a batch

    # Sparse rows are in CSR form, with their values one after another from `data` on.
    bint sparse
    const int64_t* starts
    const int32_t* columns
    int64_t longest  # the most values in a row; d if the rows are dense

    const int64_t* index  # in a subset, row i is row index[i] of the input; otherwise NULL
    int64_t input_n  # the number of rows in the input, which differs from n in a subset
    void* names  # the columns' names for error messages: a list, None or NULL

    Metric metric
    const double* scale  # distances multiply each column by its entry; NULL for none
    const double* weight  # a weight for each row of the input, or NULL

    # These are known once the rows have been scanned.
    Ranges ranges
    const double* inverse_norm  # one for each row of the input if the metric normalizes them; otherwise NULL
    bint has_zero_rows
    double mean_variance  # the mean of the scaled columns' variances; it is found only if `tol` needs it


cdef inline void set_layout(Rows* rows, Layout layout) noexcept nogil:
    rows.data, rows.type, rows.n, rows.d = layout.data, layout.type, layout.n, layout.d
    rows.row_stride, rows.column_stride = layout.row_stride, layout.column_stride
    rows.stride, rows.longest, rows.input_n, rows.ranges.n_rows = round_up(rows.d, KM_PARTS), rows.d, rows.n, rows.n
    rows.in_place = layout.itemsize >= <int>sizeof(float) and rows.column_stride == layout.itemsize
    cdef int64_t span = (rows.n - 1) * rows.row_stride
    # If no row is safe, the address would lie before the input, in memory that belongs to something else.
    rows.last_safe = <const char*>NULL if max(span, -span) < KM_OVERREAD else rows.data + max(0, span) - KM_OVERREAD
    # Some sums are rounded batch by batch. A batch's size ignores the type and the layout, so that those change no result.
    rows.batch_rows = clamp(rows.n, 1, clamp(BATCH_VALUES // rows.d // KM_TILE * KM_TILE, KM_TILE, KM_BATCH))
    if rows.d > MAX_SCREENED_COLUMNS:
        rows.batch_rows = 1


cdef inline Layout dense_layout(const void* data, int64_t n, int64_t d, int64_t pitch, bint float64) noexcept nogil:
    """The layout of float64 or float32 rows that start `pitch` values apart."""
    cdef int size = sizeof(double) if float64 else sizeof(float)
    return Layout(<const char*>data, n, d, pitch * size, size, size, KM_FLOAT64 if float64 else KM_FLOAT32)


cdef inline Rows subset(const Rows* rows, const int64_t* index, int64_t count) noexcept nogil:
    """A view of the input's rows index[0] to index[count - 1], in that order. No value is copied."""
    cdef Rows view = rows[0]
    view.index, view.n = index, count
    return view


cdef inline int64_t input_row(const Rows* rows, int64_t row) noexcept nogil:
    return row if rows.index == NULL else rows.index[row]


cdef inline bint has_no_direction(const Rows* rows, int64_t row) noexcept nogil:
    """Whether the scan has found this row to be a zero row."""
    return rows.has_zero_rows and rows.inverse_norm[input_row(rows, row)] == 0


cdef inline double weight_of(const Rows* rows, int64_t row) noexcept nogil:
    """A zero row weighs nothing, because it cannot pull a center in any direction."""
    if has_no_direction(rows, row):
        return 0
    return rows.weight[input_row(rows, row)] if rows.weight != NULL else 1


cdef inline bint all_weigh_one(const Rows* rows) noexcept nogil:
    return rows.weight == NULL and not rows.has_zero_rows


cdef inline double weight_factor(const Rows* rows) noexcept nogil:
    """The factor that makes the largest weight 1, so that sums and products of weights stay in range."""
    return 1 / max(rows.ranges.weights.largest, TINY) if rows.weight != NULL else 1


cdef inline double scale_of(const Rows* rows, int64_t column) noexcept nogil:
    return rows.scale[column] if rows.scale != NULL else 1


cdef inline bint gives_float32(const Rows* rows) noexcept nogil:
    """Whether centers and distances for these rows are published as float32."""
    return rows.type != KM_FLOAT64 and rows.type != KM_UINT8
