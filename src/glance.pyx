"""For a few rows and many centers: leaving out, before any is copied or packed, the centers that no row can want.

Let u = 2^-24. Rounding to float32 moves a row x by at most u|x|, and a center at distance D by u(|x| + D). The sum of
squared differences then takes d + 3 roundings, and never cancels. So the root of an estimate is within gD + g'|x| of D,
for g = (d + 16) 2u and g' = 4u, apart from underflow. Under cosine, a center is also |1 - |c|| from its direction.
"""

from libc.math cimport INFINITY, fabs, isfinite, ldexp, sqrt
from libc.stdint cimport int64_t

from .arena cimport Scope, close_scope, memory_of, open_scope, take, zeros
from .kernels cimport KM_GLANCED, KM_PAD, KM_TILE, ceil_div, km_batch, round_up
from .tuning cimport GLANCE_LEAST_COLUMNS, GLANCE_LEAST_VALUES, INT8_LEAST_ROWS, MOST_SCREENED_COLUMNS


cdef struct Glance:
    void* centers
    float* rows  # and under cosine the origin, which gives the centers' lengths
    int count
    int64_t width, pitch
    float* estimates


cdef bint worth_a_glance(Rows rows, Rows centers, int n) noexcept nogil:
    """`n` is how many nearest centers each row wants."""
    return (centers.n * centers.d >= GLANCE_LEAST_VALUES and GLANCE_LEAST_COLUMNS <= rows.d <= MOST_SCREENED_COLUMNS
            and rows.n < INT8_LEAST_ROWS and 3 * rows.n * n <= centers.n
            and not (rows.sparse or rows.metric.manhattan or rows.divisor != NULL))


cdef int narrow_down(Rows rows, Rows centers, int n) except -1 nogil:
    """Gives `centers` an index, ascending, of those that are left. Any that is not finite is among them."""
    cdef int64_t k = centers.n, width = round_up(rows.d, KM_PAD), kept = 0, row, c
    cdef Glance job = Glance(<void*>centers, NULL, rows.n + rows.metric.unit, width, round_up(k, KM_TILE), NULL)
    cdef int64_t* index = <int64_t*>zeros(memory_of(&rows.run.arena, <void*>centers, sizeof(Rows)), k, sizeof(int64_t))
    cdef Scope scope = open_scope(&rows.run.arena)
    cdef double* point = <double*>take(scope.memory, rows.stride + rows.n + n, sizeof(double))
    cdef double* slack = point + rows.stride
    cdef double g = ldexp(rows.d + 16, -23), off_sphere = 0
    job.rows = <float*>zeros(scope.memory, (job.count + KM_GLANCED * rows.run.threads) * width, sizeof(float))
    job.estimates = <float*>take(scope.memory, job.count * job.pitch, sizeof(float))
    for row in range(rows.n):
        rows.read(0, row, point)
        for c in range(rows.d):
            job.rows[row * width + c] = <float>point[c]
            point[c] = fabs(point[c])
        slack[row] = ldexp(rows.run.kernels.total(point, NULL, rows.d), -22) + ldexp(rows.d, -70)
    rows.run.spread(glance_task, &job, ceil_div(k, KM_TILE), k * job.count * (rows.d / 8.0 + 4))
    for c in range(k if rows.metric.unit else 0):
        if not isfinite(job.estimates[rows.n * job.pitch + c]):
            close_scope(&scope)
            return 0
        off_sphere = max(off_sphere, fabs(1 - sqrt(job.estimates[rows.n * job.pitch + c])) * (1 + g) + 2 * g)
    for row in range(rows.n):
        mark_wanted(job.estimates + row * job.pitch, k, n, g, slack[row] + off_sphere, slack + rows.n, index)
    for c in range(k):
        if index[c]:
            index[kept] = c
            kept += 1
    close_scope(&scope)
    centers.select(index, kept)
    return 0


cdef void glance_task(void* context, int64_t tile, int thread) noexcept nogil:
    cdef Glance* job = <Glance*>context
    cdef int64_t first = tile * KM_TILE, count = min(<int64_t>KM_TILE, (<Rows>job.centers).n - first)
    cdef km_batch* batch = (<Rows>job.centers).fetch(thread, first, NULL, count)
    cdef float* scratch = job.rows + (job.count + KM_GLANCED * thread) * job.width
    (<Rows>job.centers).run.kernels.glance(batch, job.rows, job.count, job.width, scratch, job.estimates + first, job.pitch)


cdef void mark_wanted(const float* estimates, int64_t k, int n, double g, double slack, double* least,
                      int64_t* wanted) noexcept nogil:
    """Marks all but the centers that are surely farther than n others."""
    cdef int64_t c
    cdef int at
    for at in range(n):
        least[at] = INFINITY
    for c in range(k):
        if estimates[c] < least[n - 1]:
            at = n - 1
            while at and estimates[c] < least[at - 1]:
                least[at], at = least[at - 1], at - 1
            least[at] = estimates[c]
    cdef double limit = (sqrt(least[n - 1]) + slack) * (1 + g) / (1 - g) + slack
    for c in range(k):
        wanted[c] |= not ((limit * limit < estimates[c]) & (estimates[c] < INFINITY))
