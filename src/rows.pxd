cimport cython
from libc.stdint cimport int32_t, int64_t

from .arrays cimport Layout
from .kernels cimport KM_FLOAT16, KM_FLOAT32, km_batch, km_digits, km_points, km_type
from .metric cimport Metric
from .run cimport Run


# One thread's window on the rows.
cdef struct Reader:
    km_batch batch
    const char** source
    char* staging
    double* factors
    bint ordinary  # all of the new factors are positive and finite
    km_digits digits


@cython.final
@cython.no_gc
cdef class Rows:
    cdef Run run
    cdef object array
    cdef const char* data
    cdef object names
    cdef Metric metric
    cdef int64_t n, d
    cdef int64_t stride  # of a padded float64 point
    cdef int capacity  # the most rows in a batch
    cdef km_type type
    cdef int64_t row_stride, column_stride
    cdef const char* last_safe
    cdef bint in_place
    cdef Reader** readers
    cdef int64_t population  # the rows that exact sums must have room for

    # Sparse rows, whose values lie one after another from `data` on.
    cdef bint sparse
    cdef const int64_t* starts
    cdef const int32_t* columns
    cdef int64_t longest  # the most values in a row; d if they are dense

    cdef const int64_t* index  # if set, row i is the input's row index[i]
    cdef int64_t borrowed  # the input's own n
    cdef object divisors  # of the columns, borrowed from a fitted model
    cdef const double* divisor
    cdef Rows weights  # one column, or None
    cdef const double* weight
    cdef double* unit
    cdef bint has_zero_rows
    cdef double* scale
    cdef km_digits digits

    cdef void lie_as(self, const Layout* layout) noexcept nogil
    cdef int weigh(self, object weights) except -1
    cdef int open(self) except -1 nogil
    cdef void select(self, const int64_t* index, int64_t count) noexcept nogil
    cdef void unselect(self) noexcept nogil
    cdef int divide_by(self, const double* divisors) except -1 nogil
    cdef km_points points(self, double* values) noexcept nogil
    cdef void renew(self, const km_points* points, int64_t index) noexcept nogil
    cdef km_batch* fetch(self, int thread, int64_t start, const int32_t* picks, int count) noexcept nogil
    cdef km_batch* fetch_columns(self, int thread, int64_t start, const int32_t* picks, int count, int64_t column,
                                 int64_t columns) noexcept nogil
    cdef void read(self, int thread, int64_t row, double* point) noexcept nogil


cdef Rows borrow(object X, Metric metric, object names)
cdef Rows borrow_points(object points, Rows rows, object divisors)
cdef double careful_factor(const char* row, bint wide, int64_t d) noexcept nogil


cdef inline bint gives_float32(Rows rows) noexcept nogil:
    """Whether centers and distances for these rows are published as float32."""
    return rows.type == KM_FLOAT32 or rows.type == KM_FLOAT16


cdef inline int64_t number_of(Rows rows, int64_t row) noexcept nogil:
    """A row's place in the input."""
    return row if rows.index == NULL else rows.index[row]


cdef inline double weight_of(Rows rows, int64_t row) noexcept nogil:
    """A zero row has no direction, so under cosine it weighs nothing. That is known after `survey`."""
    row = number_of(rows, row)
    if rows.has_zero_rows and rows.unit[row] == 0:
        return 0
    return rows.weight[row] if rows.weight != NULL else 1


cdef inline km_points from_point(const km_points* points, int64_t index) noexcept nogil:
    cdef km_points later = points[0]
    later.values += index * points.stride
    if later.norms != NULL:
        later.norms += 2 * index
    return later


cdef inline int64_t values_in(const km_batch* batch, int row) noexcept nogil:
    return batch.d if batch.stored == NULL else batch.stored[row].count


cdef inline double unit_weight(Rows rows) noexcept nogil:
    """What makes the largest weight 1, so that sums and products of weights stay in range. Known after `survey`."""
    return 1 / max(rows.weights.digits.largest, 1e-300) if rows.weights is not None else 1


cdef inline double value_at(const char* row, bint wide, int64_t column) noexcept nogil:
    return (<const loose_double*>row)[column] if wide else (<const loose_float*>row)[column]


cdef extern from *:
    """
    typedef double loose_double __attribute__((aligned(1)));
    typedef float loose_float __attribute__((aligned(1)));
    """
    # Values in a buffer that may be misaligned.
    ctypedef double loose_double
    ctypedef float loose_float
