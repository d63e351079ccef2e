"""Choosing how many axes the images get, by counting the groups that their bounds would leave for a few rows."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint64_t

from ..data.centers cimport center_at
from ..data.reader cimport read_row
from ..data.referee cimport nearest_to_point
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div, hash64
from ..runtime.kernels cimport KM_MAX_IMAGE
from ..runtime.tuning cimport (INT16_PRODUCTS_PER_CYCLE, INT8_OVERHEAD_COLUMNS, INT8_PRODUCTS_PER_CYCLE, PROJECTION_MAX_COST,
                               PROJECTION_UPPER_SLACK)
from .projection cimport project_point

cdef enum:
    WIDTH_STEP = 4  # the widths that are tried are the multiples of this
    WIDTHS = KM_MAX_IMAGE // WIDTH_STEP
    ROWS = 24
    MAX_SLOTS = 1024  # of more centers than this, only some groups are counted


# A point's images of all widths.
cdef struct Images:
    double along[KM_MAX_IMAGE]
    double last[WIDTHS]  # the last entry at each width
    double limit  # for a row: a center whose image is nearer than the root of this is not ruled out


cdef int choose_width(Centers centers, const Centering* centering, const Projection* projection, const int32_t* order,
                      int group_size) except -1 nogil:
    """Returns 0 if no width would pay. `order` has the center in each slot."""
    cdef Scope scope = open_scope(&centers.context.arena)
    cdef Images* rows = <Images*>alloc(scope.memory, ROWS, sizeof(Images))
    cdef double* point = <double*>alloc(scope.memory, centers.rows.stride, sizeof(double))
    cdef int64_t groups = ceil_div(centers.k, group_size), counted = min(groups, max(MAX_SLOTS // group_size, 16)), first
    cdef double visits[WIDTHS]
    cdef double raw = 0
    cdef int i
    for i in range(ROWS):
        read_row(centers.context, centers.rows, 0, hash64(i + 1) % <uint64_t>centers.rows.n, point)
        nearest_to_point(centers.context, centers.rows, point, &centers.points, centers.k, &raw)
        find_images(centers, centering, projection, point, &rows[i])
        rows[i].limit = raw * centering.factor * centering.factor * PROJECTION_UPPER_SLACK
        centers.context.check_interrupt()
    for i in range(WIDTHS):
        visits[i] = 0
    for i in range(counted):
        first = i * groups // counted * group_size
        count_visits(centers, centering, projection, order + first, min(group_size, centers.k - first), rows, visits)
    close_scope(&scope)

    cdef double visit = visit_cycles(group_size, centers.rows.d), lowest = PROJECTION_MAX_COST * visit, cost
    cdef int chosen = 0, width
    for i in range(WIDTHS):
        width = (i + 1) * WIDTH_STEP
        cost = (image_cycles(group_size, width) + visit * visits[i] / (ROWS * counted)
                + image_cycles(centers.rows.d, width + 12) / groups)  # the last term is for making the row's image
        if cost < lowest:
            lowest, chosen = cost, width
    return chosen


cdef void find_images(Centers centers, const Centering* centering, const Projection* projection, const double* point,
                      Images* images) noexcept nogil:
    cdef double rest = project_point(centers.context, projection, centering, point, KM_MAX_IMAGE - 1, images.along, 0)
    cdef int a
    images.along[KM_MAX_IMAGE - 1] = 0
    for a in range(KM_MAX_IMAGE):
        if a % WIDTH_STEP == WIDTH_STEP - 1:
            images.last[a // WIDTH_STEP] = sqrt(max(rest, 0))
        rest -= images.along[a] * images.along[a]


cdef void count_visits(Centers centers, const Centering* centering, const Projection* projection, const int32_t* group,
                       int size, const Images* rows, double* visits) noexcept nogil:
    """Adds the number of rows that would have to visit this group, at each width."""
    cdef int needed[ROWS]  # the widths up to this one fail to rule the group out
    cdef Images center
    cdef int r, i
    for r in range(ROWS):
        needed[r] = 0
    for i in range(size):
        find_images(centers, centering, projection, center_at(centers, group[i]), &center)
        for r in range(ROWS):
            needed[r] = max(needed[r], widths_that_fail(&rows[r], &center))
    for r in range(ROWS):
        for i in range(needed[r]):
            visits[i] += 1


cdef int widths_that_fail(const Images* row, const Images* center) noexcept nogil:
    cdef double total = 0, gap
    cdef int i, a
    for i in range(WIDTHS):
        for a in range(max(i * WIDTH_STEP - 1, 0), (i + 1) * WIDTH_STEP - 1):
            total += (row.along[a] - center.along[a]) * (row.along[a] - center.along[a])
        gap = row.last[i] - center.last[i]
        if total + gap * gap > row.limit:
            return i
    return WIDTHS


cdef inline double visit_cycles(int group_size, int64_t d) noexcept nogil:
    """About what one row's bound for one group takes in int8, from all columns."""
    return 8 + group_size * (d + INT8_OVERHEAD_COLUMNS) / INT8_PRODUCTS_PER_CYCLE


cdef inline double image_cycles(int group_size, int width) noexcept nogil:
    """The same from images of this width."""
    return 2 + group_size * (width + 2) / INT16_PRODUCTS_PER_CYCLE
