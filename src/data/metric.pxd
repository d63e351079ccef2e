# A metric's rules. Other Cython modules never read a Metric's fields: they call the operations here and in metric.pyx.
#
# The referee gives a "raw" distance: a sum of squared differences, or of their magnitudes under the L1 norm. Its "length"
# obeys the triangle inequality, its "cost" is what a row adds to the inertia, and its "distance" is what users see.

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from ..runtime.context cimport Context
from ..runtime.kernels cimport km_batch


cdef extern from *:
    # A zero row has no direction. It counts as being at right angles to every center, where the raw distance is 2.
    const double ZERO_ROW_RAW "2.0"
    # Normalizing moves a vector by a few times 2^-53. A raw distance below the square of that means the same direction.
    const double SAME_DIRECTION_RAW "1e-30"


cdef struct Metric:
    bint l1  # the norm is L1, not Euclidean
    bint spherical  # rows and centers are given length 1 before they are measured
    bint median  # a center is the median of each column, not the mean


cdef Metric metric_named(str name, bint force_mean) except *
cdef double project(Context context, Metric metric, int64_t d, const double* mean, double* center) noexcept nogil
cdef bint find_inverse_norms(Context context, const km_batch* batch, double* out) noexcept nogil
cdef bint normalize_points(Context context, int64_t d, const double* points, int count, double* out) noexcept nogil


cdef inline bint uses_l1(Metric metric) noexcept nogil:
    """Whether the kernels add up magnitudes. Such distances cannot be found from dot products."""
    return metric.l1


cdef inline bint normalizes(Metric metric) noexcept nogil:
    """Whether rows and centers count as unit vectors. Only then is a zero row special."""
    return metric.spherical


cdef inline bint uses_medians(Metric metric) noexcept nogil:
    return metric.median


cdef inline bint is_sum_of_squares(Metric metric) noexcept nogil:
    """Whether this is plain k-means, in which a row's cost is its squared distance from the mean of its cluster."""
    return not (metric.l1 or metric.spherical or metric.median)


cdef inline bint may_cycle(Metric metric) noexcept nogil:
    """Whether the center rule can raise the inertia, so that Lloyd's algorithm need not settle."""
    return metric.l1 != metric.median


cdef inline Metric with_euclidean_norm(Metric metric) noexcept nogil:
    return Metric(l1=False, spherical=metric.spherical, median=False)


cdef inline int norm_bytes(Metric metric) noexcept nogil:
    """The bytes that a fit keeps for each row's inverse norm."""
    return sizeof(double) if metric.spherical else 0


cdef inline double length_of(Metric metric, double raw) noexcept nogil:
    return raw if metric.l1 else sqrt(raw)


cdef inline double raw_of(Metric metric, double length) noexcept nogil:
    return length if metric.l1 else length * length


cdef inline double cost_of(Metric metric, double raw) noexcept nogil:
    """Between unit vectors, half the raw distance is one minus the cosine."""
    if metric.spherical:
        return raw / 2 if raw > SAME_DIRECTION_RAW else 0
    return raw


cdef inline double distance_of(Metric metric, double raw) noexcept nogil:
    return cost_of(metric, raw) if metric.spherical else length_of(metric, raw)


cdef inline double merger_cost(Metric metric, double first, double second, double raw) noexcept nogil:
    """Ward's criterion: how much merging two clusters whose centers are `raw` apart adds to the sum of raw distances.

    `first` and `second` are their weights or, on the sphere, the lengths of their sums. Under L1 this is only a guess.
    """
    if not (first > 0 and second > 0):
        return 0
    cdef double share = first / (first + second), cost = share * second * raw
    return cost * 2 / (1 + sqrt(max(1 - share * (1 - share) * raw, 0))) if metric.spherical else cost


cdef inline double merger_bound(Metric metric, double first, double second, double raw) noexcept nogil:
    """An upper bound on a merger's cost. Under L1, it is the cost of moving the lighter cluster to the other's center."""
    return min(first, second) * raw if metric.l1 else merger_cost(metric, first, second, raw)


cdef inline double merger_step(Metric metric, double share) noexcept nogil:
    """The fraction of the way that a center moves towards a point which has this share of their joint weight.

    A median moves all the way if the point is the heavier of the two, and otherwise stays.
    """
    return share > 0.5 if metric.median else share


cdef inline bint is_zero_row(const km_batch* batch, int row) noexcept nogil:
    return batch.inverse_norm != NULL and batch.inverse_norm[row] == 0


cdef inline void correct_zero_row(const km_batch* batch, int row, double* raw, int64_t count) noexcept nogil:
    """If a row of a batch is a zero row, replaces its `count` raw distances, which the kernels do not get right."""
    cdef int64_t i
    if is_zero_row(batch, row):
        for i in range(count):
            raw[i] = ZERO_ROW_RAW
