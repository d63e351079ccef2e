"""The screen for a few rows and many centers. It drops the centers that no row can want, before any is copied or packed.

Let u = 2^-24. Rounding to float32 moves a row x by at most u|x|, and a center at distance D by u(|x| + D). The sum of
squared differences then takes d + 3 roundings, and never cancels. So the root of an estimate is within gD + 4u|x| of D,
for g = 2u(d + 16), apart from underflow. The sum of the magnitudes in x is used for |x|, since it is no smaller, and
d 2^-70 covers the underflow. If the metric normalizes, a center c is also |1 - |c|| away from its direction.
"""

from libc.math cimport INFINITY, fabs, isfinite, ldexp, sqrt
from libc.stdint cimport int64_t

from ..data.metric cimport normalizes
from ..data.reader cimport fetch, read_row
from ..data.rows cimport subset
from ..runtime.arena cimport Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport round_up
from ..runtime.heap cimport insert_sorted
from ..runtime.kernels cimport KM_FEW_ROWS_STEP, KM_PAD, KM_TILE


cdef struct Estimating:
    const Rows* centers
    float* rows  # padded; if the metric normalizes, the origin follows them, to give the centers' lengths
    int count
    int64_t width, pitch  # of a row, and of its estimates
    float* estimates


cdef int narrow_centers(Context context, const Rows* rows, const Rows* centers, int n, Rows* kept,
                        Memory* memory) except -1 nogil:
    """Makes `kept` an ascending subset of the centers that has each row's n nearest, and any that is not finite."""
    cdef int64_t k = centers.n, width = round_up(rows.d, KM_PAD), count = 0, row, c
    cdef Estimating job = Estimating(centers, NULL, rows.n + normalizes(rows.metric), width, round_up(k, KM_TILE), NULL)
    cdef int64_t* index = <int64_t*>alloc_zeroed(memory, k, sizeof(int64_t))  # at first, whether each center is wanted
    cdef Scope scope = open_scope(&context.arena)
    cdef double* point = <double*>alloc(scope.memory, rows.stride + rows.n + n, sizeof(double))
    cdef double* slack = point + rows.stride  # for each row; n entries of scratch for `mark_wanted` follow
    cdef double g = ldexp(rows.d + 16, -23), off_sphere = 0, length
    # Each thread's scratch for the kernel follows the rows.
    job.rows = <float*>alloc_zeroed(scope.memory, (job.count + KM_FEW_ROWS_STEP * context.threads) * width, sizeof(float))
    job.estimates = <float*>alloc(scope.memory, job.count * job.pitch, sizeof(float))
    for row in range(rows.n):
        read_row(context, rows, 0, row, point)
        for c in range(rows.d):
            job.rows[row * width + c], point[c] = <float>point[c], fabs(point[c])
        slack[row] = ldexp(context.kernels.sum_values(point, NULL, rows.d), -22) + ldexp(rows.d, -70)
    context.parallel_for(estimate_task, &job, k, KM_TILE, k * job.count * (rows.d / 8.0 + 4))
    if normalizes(rows.metric):
        for c in range(k):  # a length is itself an estimate. Its error is g times the length, which these terms cover
            length = sqrt(job.estimates[rows.n * job.pitch + c])
            off_sphere = max(off_sphere, fabs(1 - length) * (1 + g) + 2 * g if isfinite(length) else INFINITY)
    for row in range(rows.n):
        mark_wanted(job.estimates + row * job.pitch, k, n, g, slack[row] + off_sphere, slack + rows.n, index)
    for c in range(k):
        if index[c]:
            index[count], count = c, count + 1
    close_scope(&scope)
    kept[0] = subset(centers, index, count)
    return 0


cdef void estimate_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Estimating* job = <Estimating*>data
    cdef float* scratch = job.rows + (job.count + KM_FEW_ROWS_STEP * thread) * job.width
    context.kernels.few_rows_distances(fetch(context, job.centers, thread, start, NULL, end - start), job.rows, job.count,
                                       job.width, scratch, job.estimates + start, job.pitch)


cdef void mark_wanted(const float* estimates, int64_t k, int n, double g, double slack, double* smallest,
                      int64_t* wanted) noexcept nogil:
    """Marks all centers except those that are surely farther from one row than n others are."""
    cdef float nth = INFINITY  # a copy of smallest[n - 1] that can stay in a register
    cdef int64_t c
    for c in range(n):
        smallest[c] = INFINITY
    for c in range(k):
        if estimates[c] < nth:
            insert_sorted(smallest, n, estimates[c])
            nth = <float>smallest[n - 1]
    cdef double limit = (sqrt(nth) + slack) * (1 + g) / (1 - g) + slack
    for c in range(k):
        wanted[c] |= not ((limit * limit < estimates[c]) & (estimates[c] < INFINITY))
