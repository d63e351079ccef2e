"""The weighted median of each column of a cluster, which is the center that minimises the Manhattan distance."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from ..data.batch cimport value_at
from ..data.reader cimport fetch_columns
from ..data.rows cimport input_row
from ..runtime.arena cimport alloc
from ..runtime.arithmetic cimport clamp, compensated_add, hash64
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_BATCH, km_batch
from ..runtime.tuning cimport BYTES_PER_VALUE, SCREEN_BYTES_PER_ROW
from .members cimport pick_members

cdef enum:
    LONG_LIST = 4096  # work on a cluster with more members than this checks for Ctrl-C
    MAX_COLUMNS = 16  # the most columns in one pass; in float64 they fill two cache lines of a row
    FIXED_VALUES = 2000000  # 16 MB of the memory that any fit may use

cdef extern from *:
    # Compensated sums of weights are right to a few times 2^-53. A weight this near to half of the total counts as half.
    const double HALF_TOLERANCE "2e-15"


cdef int allocate_medians(Medians* medians, const Rows* rows, int k, Memory* memory) except -1 nogil:
    cdef int64_t row_bytes = SCREEN_BYTES_PER_ROW + BYTES_PER_VALUE * rows.d  # a row's share of the memory budget
    medians.columns = clamp(row_bytes // <int>sizeof(double) + FIXED_VALUES // rows.n, 1, min(rows.d, <int64_t>MAX_COLUMNS))
    medians.members = <int64_t*>alloc(memory, rows.n, sizeof(int64_t))
    medians.starts = <int64_t*>alloc(memory, k + 1, sizeof(int64_t))
    medians.values = <double*>alloc(memory, rows.n * medians.columns, sizeof(double))
    medians.weights = <double*>alloc(memory, rows.n, sizeof(double)) if rows.weight != NULL else NULL
    return 0


cdef void find_medians(const Medians* medians, ClusterStats stats, int thread, int cluster, double* point) noexcept nogil:
    """Writes a cluster's medians to `point`. It comes in as the old center, whose values make good first pivots."""
    cdef int64_t start = medians.starts[cluster], count = medians.starts[cluster + 1] - start, first = 0, j, i
    cdef const int64_t* members = medians.members + start
    cdef double* values = medians.values + start * medians.columns
    cdef double* weights = medians.weights + start if medians.weights != NULL else NULL
    cdef double total = stats.weight(cluster)
    cdef int columns
    while first < stats.rows.d:
        columns = min(<int64_t>medians.columns, stats.rows.d - first)
        gather_columns(stats.context, stats.rows, thread, members, count, first, columns, values)
        for j in range(columns):
            if count > LONG_LIST and stats.context.is_interrupted(thread):
                return
            if weights == NULL:  # a call of its own, so that the compiler drops the work on weights from it
                point[first + j] = quickselect(values + j * count, NULL, count, total, point[first + j])
            else:
                for i in range(count):
                    weights[i] = stats.rows.weight[input_row(stats.rows, members[i])]
                point[first + j] = quickselect(values + j * count, weights, count, total, point[first + j])
        first += columns


cdef void gather_columns(Context context, const Rows* rows, int thread, const int64_t* members, int64_t count, int64_t first,
                         int columns, double* values) noexcept nogil:
    """Copies some columns of the members, from column `first` on, so that each column's values are contiguous."""
    cdef int32_t picks[KM_BATCH]
    cdef km_batch batch
    cdef int64_t done = 0
    cdef int size, i, j
    while done < count:
        size = pick_members(rows, members + done, count - done, 1, picks)
        batch = fetch_columns(context, rows, thread, members[done], picks, size, first, columns)[0]
        for i in range(size):
            for j in range(columns):
                values[j * count + done + i] = value_at(&batch, i, j)
        done += size
        if count > LONG_LIST and done % LONG_LIST < size and context.is_interrupted(thread):
            return


cdef inline int64_t partition(double* values, double* weights, int64_t count, double pivot, bint equal_too) noexcept nogil:
    """Moves the values below the pivot to the front, without a branch on the data, and counts them."""
    cdef int64_t front = 0, i
    cdef double value
    for i in range(count):
        value = values[i]
        values[i], values[front] = values[front], value
        if weights != NULL:
            weights[i], weights[front] = weights[front], weights[i]
        front += value <= pivot if equal_too else value < pivot
    return front


cdef inline double total_weight(const double* weights, int64_t count) noexcept nogil:
    cdef double total = 0, lost = 0
    cdef int64_t i
    if weights == NULL:
        return count
    for i in range(count):
        compensated_add(&total, &lost, weights[i])
    return total + lost


cdef inline double quickselect(double* values, double* weights, int64_t count, double total, double pivot) noexcept nogil:
    """The value at which the weight reaches half the total. If it is exactly half there, the midpoint to the next value."""
    cdef double half = total / 2, slack = half * HALF_TOLERANCE if weights != NULL else 0
    cdef double before = 0, weight, low = -INFINITY, high = INFINITY
    cdef int64_t front, i
    cdef uint64_t draw = 0
    cdef bint equal_too = False
    while True:  # the median is among the first `count` values, and the smaller values that were dropped weigh `before`
        if equal_too:  # two calls, so that each is compiled with a constant flag
            front = partition(values, weights, count, pivot, True)
        else:
            front = partition(values, weights, count, pivot, False)
        weight = before + total_weight(weights, front)
        if 0 < front < count and half - slack <= weight <= half + slack:
            for i in range(front):
                low = max(low, values[i])
            for i in range(front, count):
                high = min(high, values[i])
            return low if low == high else low / 2 + high / 2
        if front == count or (front > 0 and weight > half):
            if equal_too:
                return pivot
            count = front
        else:
            values, count, before = values + front, count - front, weight
            if weights != NULL:
                weights += front
        # If nothing is below a pivot that was drawn from the values, it is the smallest. Its copies are split off next.
        equal_too = front == 0 and draw > 0 and not equal_too
        if not equal_too:
            draw += 1
            pivot = values[hash64(draw) % <uint64_t>count]
