"""The table of metrics, and the functions that give rows and centers length 1. metric.pxd has the other rules."""

cimport cython
from libc.math cimport INFINITY, fabs, frexp, isfinite, ldexp
from libc.string cimport memcpy

from ..runtime.arithmetic cimport round_up
from ..runtime.kernels cimport KM_BATCH, KM_PARTS, batch_of
from .batch cimport value_at, values_in


cdef extern from *:
    # Between these inverse norms, the sum of squares has neither overflowed nor lost digits to underflow.
    const double MIN_SAFE_INVERSE "1e-140"
    const double MAX_SAFE_INVERSE "1e140"


@cython.no_gc
cdef class MetricRules:
    """An entry of METRICS. Python reads its fields too."""

    cdef readonly bint l1, spherical, median

    def __init__(self, *, l1=False, spherical=False, median=False):
        self.l1, self.spherical, self.median = l1, spherical, median


cdef dict table = {
    "euclidean": MetricRules(),
    "manhattan": MetricRules(l1=True, median=True),
    "cosine": MetricRules(spherical=True),
}
METRICS = table


cdef Metric metric_named(str name, bint force_mean) except *:
    """With `force_mean`, centers are means even if the metric's own rule is the median."""
    cdef MetricRules rules = <MetricRules>table[name]
    return Metric(rules.l1, rules.spherical, rules.median and not force_mean)


cdef double project(Context context, Metric metric, int64_t d, const double* mean, double* center) noexcept nogil:
    """Turns a padded mean into a center. The two may be one buffer. Returns the factor by which the mean was longer.

    If the metric does not normalize, this copies the mean and returns 1. If the mean cannot be given length 1, as when it is
    zero, this writes nothing and returns 0.
    """
    cdef const char* row = <const char*>mean
    cdef km_batch batch = batch_of(&row, 1, d)
    cdef double inverse = 0
    if not metric.spherical:
        if center != mean:
            memcpy(center, mean, round_up(d, KM_PARTS) * sizeof(double))
        return 1
    find_inverse_norms(context, &batch, &inverse)
    if inverse == 0 or not isfinite(inverse):
        return 0
    batch.inverse_norm = &inverse
    context.kernels.read_points(&batch, center, round_up(d, KM_PARTS))
    return 1 / inverse


cdef bint normalize_points(Context context, int64_t d, const double* points, int count, double* out) noexcept nogil:
    """Gives up to KM_BATCH padded points length 1. If this returns False, redo them with `project`."""
    cdef const char* row[KM_BATCH]
    cdef double inverse[KM_BATCH]
    cdef km_batch batch = batch_of(&row[0], count, d)
    context.kernels.locate_rows(row, <const char*>points, round_up(d, KM_PARTS) * sizeof(double), NULL, count)
    cdef bint ordinary = context.kernels.inverse_norms(&batch, inverse)
    batch.inverse_norm = inverse
    context.kernels.read_points(&batch, out, round_up(d, KM_PARTS))
    return ordinary


cdef bint find_inverse_norms(Context context, const km_batch* batch, double* out) noexcept nogil:
    """Writes one over each row's length: 0 for a zero row, and infinity if no factor can give the row length 1.

    Returns True if all are sure to be positive and finite.
    """
    cdef int i
    if context.kernels.inverse_norms(batch, out):
        return True
    for i in range(batch.count):
        if not MIN_SAFE_INVERSE < out[i] < MAX_SAFE_INVERSE:
            out[i] = rescaled_inverse_norm(batch, i)
    return False


cdef double rescaled_inverse_norm(const km_batch* batch, int row) noexcept nogil:
    """The inverse norm of a row whose squares leave float64's range. The row is scaled by a power of two first."""
    cdef double largest = 0, squares = 0, shrink
    cdef int exponent = 0
    cdef int64_t j
    for j in range(values_in(batch, row)):
        if not isfinite(value_at(batch, row, j)):
            return INFINITY
        largest = max(largest, fabs(value_at(batch, row, j)))
    if largest == 0:
        return 0
    frexp(largest, &exponent)
    if exponent < -1023:  # 2^1023 is the largest power of two in float64
        return INFINITY
    shrink = ldexp(1, -exponent)
    for j in range(values_in(batch, row)):
        squares += (value_at(batch, row, j) * shrink) * (value_at(batch, row, j) * shrink)
    return shrink / sqrt(squares)
