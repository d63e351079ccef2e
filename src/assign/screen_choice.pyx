"""Choosing the screen for each kind of work. No choice changes a result."""

from ..data.metric cimport normalizes, uses_l1
from ..runtime.kernels cimport KM_GROUP, km_kernels
from ..runtime.tuning cimport (FEW_ROWS, FEW_ROWS_MIN_COLUMNS, FEW_ROWS_MIN_VALUES, INT8_MIN_PRODUCTS, INT8_MIN_ROWS,
                               INT8_OVERHEAD_COLUMNS, INT8_REGION_GAP, INT16_MIN_COLUMNS, INT16_MIN_VALUES,
                               INT16_ONE_SWEEP_ROWS, INT16_RANKING_CENTERS, INT16_RANKING_COLUMNS, INT16_RANKING_ROWS,
                               KDTREE_MIN_ROWS, MAX_SCREENED_COLUMNS, REGION_GAP, SEEDING_SCREEN_MIN_COLUMNS)
from .centering cimport choose_centering
from .int16_screen cimport Int16Screen
from .int8_centers cimport Int8Centers
from .int8_screen cimport Int8Screen
from .kdtree_screen cimport KdTreeScreen, kdtree_pays
from .screen cimport FIT, ONE_SWEEP, SEQUENTIAL, sweep_cycles


cdef Float32Screen new_float32_screen(Context context, Centers centers):
    cdef Float32Screen screen = Float32Screen.__new__(Float32Screen)
    screen.context, screen.centers, screen.rows = context, centers, centers.rows
    return screen


cdef FastScreen choose_fast_screen(Float32Screen fallback, const SweepPlan* plan):
    """Returns the screen to try before the float32 one in these sweeps, or None if no fast screen would pay."""
    cdef const km_kernels* kernels = fallback.context.kernels
    cdef const Rows* rows = fallback.rows
    cdef int64_t k = fallback.centers.k, d = rows.d, n = plan.max_rows
    cdef FastScreen screen
    cdef Int8Centers packed
    if uses_l1(rows.metric) or rows.sparse or d > MAX_SCREENED_COLUMNS or plan.purpose == SEQUENTIAL:
        return None
    cdef bint int16_pays = (kernels.int16_nearest != NULL and plan.purpose == FIT and k >= 2 and d >= INT16_MIN_COLUMNS
                            and n * d >= INT16_MIN_VALUES)
    if n >= KDTREE_MIN_ROWS and kdtree_pays(k, d, plan.expected_sweeps):
        screen = KdTreeScreen.__new__(KdTreeScreen)
    elif (kernels.int8_quantize_rows != NULL and n >= INT8_MIN_ROWS and k >= 2 * KM_GROUP
            and k * (d - INT8_OVERHEAD_COLUMNS) >= INT8_MIN_PRODUCTS * (2 if int16_pays else 1)):
        screen, packed = Int8Screen.__new__(Int8Screen), Int8Centers.__new__(Int8Centers)
        packed.context, packed.centers, (<Int8Screen>screen).packed = fallback.context, fallback.centers, packed
    elif int16_pays or (plan.purpose == ONE_SWEEP and n >= INT16_ONE_SWEEP_ROWS and ranks_in_int16(fallback, n)):
        screen = Int16Screen.__new__(Int16Screen)
    else:
        return None
    screen.context, screen.centers, screen.rows, screen.fallback = fallback.context, fallback.centers, rows, fallback
    screen.region_gap = INT8_REGION_GAP if isinstance(screen, Int8Screen) else REGION_GAP
    return screen


cdef bint worth_screening(const Rows* rows, bint once) noexcept nogil:
    """Whether even the float32 screen beats the referee alone. `once` says that the rows are labelled only once.

    If all sparse rows together have no more values than one center, packing the centers would be most of the work.
    """
    return (rows.longest <= MAX_SCREENED_COLUMNS and not (rows.sparse and rows.starts[rows.n] <= rows.d)
            and not (once and rows.n <= FEW_ROWS))


cdef int allocate_for_ranking(Float32Screen screen, int64_t queries, int n_nearest, Memory* memory) except -1 nogil:
    """Makes a float32 screen ready to be asked for nearest centers directly, for this many rows or points."""
    cdef const Rows* rows = screen.rows
    cdef bint screened = worth_screening(rows, True)
    screen.reserve(choose_centering(screen.context, rows, memory) if screened else NULL, 0, n_nearest)
    return screen.add_int16() if screened and ranks_in_int16(screen, queries) else 0


cdef bint ranks_in_int16(Float32Screen screen, int64_t queries) noexcept nogil:
    """Whether int16 pays for this many rows, if each is rounded for a single use."""
    return (screen.context.kernels.int16_nearest != NULL and not (screen.rows.sparse or uses_l1(screen.rows.metric))
            and screen.rows.d >= INT16_RANKING_COLUMNS and screen.centers.k >= INT16_RANKING_CENTERS
            and queries >= INT16_RANKING_ROWS)


cdef bint screens_ranking(Context context, const Rows* rows, int64_t k, int n, double* cycles) noexcept nogil:
    """Whether a query for each row's n nearest centers should use the float32 screen. `cycles` gets the cost of a row.

    The other way is to measure every center, with one row in each lane. That can be faster, because after a screen the
    referee takes one row at a time, which has a high fixed cost.
    """
    cdef double in_lanes = k * (rows.d + 6 + 2.0 * n) / context.kernels.lanes * 2
    cdef double after_screen = sweep_cycles(rows.d, k) + 100 + n * (40 + rows.d / 2.0)
    cdef bint screened = after_screen < in_lanes or rows.n <= FEW_ROWS or rows.sparse or rows.batch_rows == 1
    cycles[0] = after_screen if screened else in_lanes
    return screened


cdef bint screens_seeding(const Rows* rows, int centers, int trials) noexcept nogil:
    """Whether k-means++ should screen its trials, once it has chosen this many centers.

    Each trial wins a share of about 1 / centers of the rows, so with fewer centers than trials most rows would pass.
    """
    return SEEDING_SCREEN_MIN_COLUMNS <= rows.longest <= MAX_SCREENED_COLUMNS and centers > trials


cdef bint screens_few_rows(const Rows* rows, int64_t k, int n) noexcept nogil:
    """Whether a query for each row's n nearest centers should first drop the centers that no row can want.

    About n centers remain for each row, and that must be at most a third of them all.
    """
    return (k * rows.d >= FEW_ROWS_MIN_VALUES and FEW_ROWS_MIN_COLUMNS <= rows.d <= MAX_SCREENED_COLUMNS
            and rows.n < INT8_MIN_ROWS and 3 * rows.n * n <= k
            and not (rows.sparse or uses_l1(rows.metric) or rows.scale != NULL))


cdef bint needs_no_screen(const Rows* rows) noexcept nogil:
    """Whether these rows are best labelled by the referee alone, from the centers as they lie in the model's array."""
    return rows.n <= FEW_ROWS and not (rows.sparse or normalizes(rows.metric))
