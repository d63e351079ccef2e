from libc.stdint cimport int32_t, int64_t

from .kernels cimport batch_of, km_batch, km_points
from .metric cimport AT_RIGHT_ANGLES, Metric
from .rows cimport Rows


cdef struct Costs:
    double inertia
    # These show whether some rows are far out. They are 0 unless asked for.
    double beyond  # the part of the inertia that is due to costs above some `reach`
    double worst  # the largest cost of one row, weight included
    double farthest  # the same without the weight, if that is positive
    double squares  # the weighted sum of the squared costs, over `farthest` so that it stays in range


cdef void judge(Rows rows, const km_batch* batch, int row, const km_points* points, const int32_t* candidates,
                int count, const int32_t* rank, int n, int32_t* labels, double* raw, double* scratch) noexcept nogil
cdef int32_t closest(Rows rows, const double* point, const km_points* points, int k, double* raw) noexcept nogil
cdef int32_t closest_to_row(Rows rows, int64_t row, const km_points* points, int k, double* raw) noexcept nogil
cdef int measure_labelled(Rows rows, const km_points* points, const int32_t* labels, double* raw) except -1 nogil
cdef int add_costs(Rows rows, const km_points* points, const int32_t* labels, double reach, Costs* costs) except -1 nogil
cdef bint write_distances(Metric metric, double* raw, int64_t count, void* out, int64_t at, bint float32) noexcept nogil


cdef inline double inertia_of(Rows rows, const km_points* points, const int32_t* labels) except -1 nogil:
    cdef Costs costs
    add_costs(rows, points, labels, 0, &costs)
    return costs.inertia


cdef inline void measure(Rows rows, const km_batch* batch, const km_points* points, const int32_t* row,
                         const int32_t* point, int count, double* raw) noexcept nogil:
    """The referee's raw distances for pairs of a batch's row (NULL: each in turn) and a point (NULL: the first)."""
    cdef int i
    rows.run.kernels.measure(batch, points, row, point, count, raw)
    if batch.unit != NULL:
        for i in range(count):
            if batch.unit[row[i] if row != NULL else i] == 0:
                raw[i] = AT_RIGHT_ANGLES


cdef inline double between(Rows rows, const double* a, double* b) noexcept nogil:
    """The raw distance between two padded points."""
    cdef const char* row = <const char*>a
    cdef km_batch batch = batch_of(&row, 1, rows.d)
    cdef km_points points = rows.points(b)
    cdef double raw = 0
    rows.run.kernels.measure(&batch, &points, NULL, NULL, 1, &raw)
    return raw


cdef inline bint nearer(double raw, int32_t center, double other_raw, int32_t other,
                        const int32_t* rank) noexcept nogil:
    """The one rule for ties."""
    return raw < other_raw or (raw == other_raw and rank[center] < rank[other])
