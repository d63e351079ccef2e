"""Weighted medians of a cluster's columns: the center that minimises Manhattan distance."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from .arena cimport Memory, memory_of, take
from .kernels cimport KM_BATCH, add_carefully, clamp, km_batch
from .members cimport pick_members
from .rows cimport Rows, value_at
from .run cimport scramble

cdef enum:
    LONG_LIST = 4096  # members: enough work to look for Ctrl-C after


@cython.final
@cython.no_gc
cdef class Medians:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.tally.rows.run.arena, <void*>self, sizeof(Medians))
        cdef int64_t n = self.tally.rows.n, d = self.tally.rows.d
        # Each pass over a cluster's rows takes as many columns as fit in 2 bytes a value and 16 bytes a row.
        self.columns = clamp(2 + d // 4 + 2000000 // n, 1, min(d, 16))
        self.members = <int64_t*>take(memory, n, sizeof(int64_t))
        self.starts = <int64_t*>take(memory, self.tally.k + 1, sizeof(int64_t))
        self.values = <double*>take(memory, n * self.columns, sizeof(double))
        if self.tally.rows.weight != NULL:
            self.weights = <double*>take(memory, n, sizeof(double))
        return 0

    cdef void find(self, int thread, int cluster, double* point) noexcept nogil:
        """`point` comes in as the old center, which is a good first guess."""
        cdef int64_t start = self.starts[cluster], count = self.starts[cluster + 1] - start, first = 0, j, i
        cdef const int64_t* members = self.members + start
        cdef double* values = self.values + start * self.columns
        cdef double* weights = self.weights + start if self.weights != NULL else NULL
        cdef double total = self.tally.weight(cluster)
        cdef int columns
        while first < self.tally.rows.d:
            columns = min(<int64_t>self.columns, self.tally.rows.d - first)
            gather(self.tally.rows, thread, members, count, first, columns, values)
            for j in range(columns):
                if count > LONG_LIST and self.tally.rows.run.stopped(thread):
                    return
                if weights == NULL:
                    point[first + j] = median(values + j * count, NULL, count, total, point[first + j])
                else:
                    for i in range(count):
                        weights[i] = self.tally.rows.weight[members[i]]
                    point[first + j] = median(values + j * count, weights, count, total, point[first + j])
            first += columns


cdef void gather(Rows rows, int thread, const int64_t* members, int64_t count, int64_t first, int columns,
                 double* values) noexcept nogil:
    cdef int32_t picks[KM_BATCH]
    cdef km_batch* batch
    cdef int64_t done = 0
    cdef int size, i, j
    while done < count:
        size = pick_members(rows, members + done, count - done, 1, picks)
        batch = rows.fetch_columns(thread, members[done], picks, size, first, columns)
        for i in range(size):
            for j in range(columns):
                values[j * count + done + i] = value_at(batch.row[i], batch.wide, j)
        done += size
        if count > LONG_LIST and done % LONG_LIST < size and rows.run.stopped(thread):
            return


cdef inline int64_t partition(double* values, double* weights, int64_t count, double pivot,
                              bint equal_too) noexcept nogil:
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


cdef inline double weight_in(const double* weights, int64_t count) noexcept nogil:
    cdef double total = 0, lost = 0
    cdef int64_t i
    if weights == NULL:
        return count
    for i in range(count):
        add_carefully(&total, &lost, weights[i])
    return total + lost


cdef inline double median(double* values, double* weights, int64_t count, double total, double pivot) noexcept nogil:
    """The value at which the weight reaches half the total; where it is half within rounding, the midpoint to the next."""
    cdef double half = total / 2, slack = half * 2e-15 if weights != NULL else 0
    cdef double before = 0, weight, low = -INFINITY, high = INFINITY
    cdef int64_t front, i
    cdef uint64_t draw = 0
    cdef bint equal_too = False
    while True:  # the median is among the first `count` values, and those that came before them weigh `before`
        if equal_too:  # apart, so that each form is compiled on its own
            front = partition(values, weights, count, pivot, True)
        else:
            front = partition(values, weights, count, pivot, False)
        weight = before + weight_in(weights, front)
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
        # A pivot from the data with nothing below it is the least value: split off its copies next.
        equal_too = front == 0 and draw > 0 and not equal_too
        if not equal_too:
            draw += 1
            pivot = values[scramble(draw) % <uint64_t>count]
