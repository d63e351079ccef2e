from libc.stdint cimport int32_t, int64_t

from ..runtime.context cimport Context
from ..runtime.heap cimport Entry
from ..runtime.kernels cimport KM_PARTS, batch_of, km_batch, km_points
from .metric cimport correct_zero_row, uses_l1
from .rows cimport Rows


cdef void choose_nearest(Context context, const km_batch* batch, int row, const km_points* points,
                         const int32_t* candidates, int count, const int32_t* rank, int n, int32_t* labels, double* raw,
                         double* scratch) noexcept nogil
cdef int32_t nearest_to_point(Context context, const Rows* rows, const double* point, const km_points* points, int k,
                              double* raw) noexcept nogil
cdef int32_t nearest_to_row(Context context, const Rows* rows, int64_t row, const km_points* points, int k,
                            double* raw) noexcept nogil
cdef void transpose_points(Context context, const Rows* rows, const double* points, const int32_t* order, int64_t count,
                           double* columns) noexcept nogil


cdef inline km_points points_for(const Rows* rows, double* values, double* norms) noexcept nogil:
    """Padded points to measure these rows against. Sparse rows need `norms`, with room for two values a point."""
    return km_points(values=values, stride=rows.stride, scale=rows.scale, l1=uses_l1(rows.metric), norms=norms)


cdef inline void update_norm(Context context, const Rows* rows, const km_points* points, int64_t index) noexcept nogil:
    """Call this after changing a point. The referee needs its squared norm to measure sparse rows against it."""
    if rows.sparse:
        context.kernels.squared_norm(points.values + index * points.stride, points, points.norms + 2 * index)


cdef inline km_points points_from(const km_points* points, int64_t index) noexcept nogil:
    """The points from `index` on."""
    cdef km_points later = points[0]
    later.values += index * points.stride
    if later.norms != NULL:
        later.norms += 2 * index
    return later


cdef inline void measure(Context context, const km_batch* batch, const km_points* points, const int32_t* row,
                         const int32_t* point, int count, double* raw) noexcept nogil:
    """Writes the raw distance from row[i] of a batch to point[i]. A NULL `row` means row i, and a NULL `point` the first."""
    cdef int i
    context.kernels.measure(batch, points, row, point, count, raw)
    if batch.inverse_norm != NULL:
        for i in range(count):
            correct_zero_row(batch, row[i] if row != NULL else i, raw + i, 1)


cdef inline double raw_between(Context context, const Rows* rows, const double* a, const double* b) noexcept nogil:
    """The raw distance between two padded points, measured as these rows are."""
    cdef const char* row = <const char*>a
    cdef km_batch batch = batch_of(&row, 1, rows.d)
    cdef km_points points = points_for(rows, <double*>b, NULL)
    cdef double raw = 0
    context.kernels.measure(&batch, &points, NULL, NULL, 1, &raw)
    return raw


cdef inline bint is_nearer(double raw, int32_t center, double other_raw, int32_t other, const int32_t* rank) noexcept nogil:
    """Whether `center` is nearer than `other`. In a tie, the center of lower rank wins."""
    return raw < other_raw or (raw == other_raw and rank[center] < rank[other])


cdef inline int64_t nearest_scratch_size(int64_t count) noexcept nogil:
    """The doubles that `choose_nearest` needs: each candidate's raw distance and an Entry, padded to whole vectors."""
    return (1 + sizeof(Entry) // sizeof(double)) * (count + KM_PARTS)
