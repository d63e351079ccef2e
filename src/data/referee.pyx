"""Finding the nearest points by the referee's distance, which kernels/data/referee.h defines."""

from libc.math cimport INFINITY, isnan

from ..runtime.arithmetic cimport ceil_div
from ..runtime.heap cimport sort_entries
from ..runtime.kernels cimport KM_BATCH, KM_TILE
from .reader cimport fetch


cdef void choose_nearest(Context context, const km_batch* batch, int row, const km_points* points,
                         const int32_t* candidates, int count, const int32_t* rank, int n, int32_t* labels, double* raw,
                         double* scratch) noexcept nogil:
    """Writes the n candidates that are nearest to one row of a batch, nearest first, and their raw distances.

    The candidates must be in ascending order. A tie goes to the lower `rank` if n is 1, and otherwise to the earlier
    candidate. If one of a row's distances is NaN, all are; for n above 1, its labels are then left unwritten.
    """
    cdef int64_t* position = <int64_t*>(scratch + count + KM_PARTS)
    cdef Entry* entries = <Entry*>position
    cdef int best = 0, i
    context.kernels.measure_row(batch, row, points, candidates, count, scratch)
    correct_zero_row(batch, row, scratch, count)
    if n == 1:
        for i in range(1, count):
            best = i if is_nearer(scratch[i], candidates[i], scratch[best], candidates[best], rank) else best
        labels[0], raw[0] = candidates[best], scratch[best]
    elif isnan(scratch[0]):
        for i in range(n):
            raw[i] = scratch[0]
    elif count <= KM_BATCH:
        context.kernels.sort_positions(scratch, count, position)
        for i in range(count):
            if position[i] < n:
                labels[position[i]], raw[position[i]] = candidates[i], scratch[i]
    else:
        for i in range(count):
            entries[i] = Entry(scratch[i], candidates[i])
        sort_entries(entries, count)
        for i in range(n):
            labels[i], raw[i] = entries[i].index, entries[i].key


cdef int32_t nearest_to_point(Context context, const Rows* rows, const double* point, const km_points* points, int k,
                              double* raw) noexcept nogil:
    """Which of k points is nearest to a row that has been read into `point`. A tie goes to the first."""
    cdef const char* row[KM_BATCH]
    cdef km_batch batch = batch_of(&row[0], 0, rows.d)
    cdef km_points single = points_for(rows, <double*>point, NULL)
    cdef int64_t first = 0, best = 0, i
    cdef double total = 0
    raw[0] = INFINITY
    while first < k:
        batch.count = min(<int64_t>KM_BATCH, k - first)
        for i in range(batch.count):
            row[i] = <const char*>(points.values + (first + i) * points.stride)
        i = context.kernels.closest(&batch, &single, raw, &total)
        best = first + i if i >= 0 else best
        first += KM_BATCH
    return best


cdef int32_t nearest_to_row(Context context, const Rows* rows, int64_t row, const km_points* points, int k,
                            double* raw) noexcept nogil:
    """Like `nearest_to_point`, but slower. It serves sparse rows and zero rows too, and replaces thread 0's batch."""
    cdef km_batch* batch = fetch(context, rows, 0, row, NULL, 1)
    cdef int32_t best = 0, point
    cdef double distance = 0
    raw[0] = INFINITY
    for point in range(k):
        measure(context, batch, points, NULL, &point, 1, &distance)
        if distance < raw[0]:
            best, raw[0] = point, distance
    return best


cdef void transpose_points(Context context, const Rows* rows, const double* points, const int32_t* order, int64_t count,
                           double* columns) noexcept nogil:
    """Lays padded points out for the kernels that hold one point in each lane. `order` lists them, or is NULL for all.

    The last point is repeated up to a multiple of KM_TILE.
    """
    cdef const char* row[KM_TILE]
    cdef km_batch batch = batch_of(&row[0], KM_TILE, rows.d)
    cdef int64_t tile, at, i
    for tile in range(ceil_div(count, KM_TILE)):
        for i in range(KM_TILE):
            at = min(tile * KM_TILE + i, count - 1)
            row[i] = <const char*>(points + (at if order == NULL else order[at]) * rows.stride)
        context.kernels.transpose(&batch, columns + tile * KM_TILE * rows.d)
