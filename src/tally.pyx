"""What each cluster holds: its rows, its weight and its exact sum, changed only by the rows that move."""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memset

from .arena cimport Memory, memory_of, take
from .kernels cimport KM_BATCH, KM_FLOAT64, km_batch
from .rows cimport number_of, weight_of
from .sums cimport Span, allocate_sums, clear_sums, first_column, gather_sums, span_of

cdef enum:
    # Values and weights are scaled to these powers of two: their products neither overflow nor lose digits.
    VALUE_TOP = 512
    WEIGHT_TOP = 256


@cython.final
@cython.no_gc
cdef class Tally:
    cdef int allocate(self, int k) except -1 nogil:
        """The rows have been surveyed."""
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(Tally))
        cdef Span values = span_of(self.rows.digits), factors = Span(0, 0), weights
        cdef int thread
        self.k = k
        self.parts = <Count**>take(memory, self.rows.run.threads, sizeof(Count*))
        for thread in range(self.rows.run.threads):
            self.parts[thread] = <Count*>take(memory, k, sizeof(Count))
        self.counts = self.parts[0]
        if self.rows.weights is not None:
            weights = span_of(self.rows.weights.digits)
            allocate_sums(&self.weights, self.rows.weights, k, weights, WEIGHT_TOP, factors, memory)
            factors.top = min(WEIGHT_TOP, weights.top + 1000)
            factors.bottom = factors.top - (weights.top - weights.bottom)
        if self.rows.metric.unit:
            # A direction needs digits relative to length 1, far more than its type holds, but not every last one.
            values = Span(1, -90 if self.rows.type == KM_FLOAT64 else -62)
        if not self.rows.metric.median:
            allocate_sums(&self.sums, self.rows, k, values, VALUE_TOP, factors, memory)
        return 0

    cdef int clear(self) except -1 nogil:
        cdef int thread
        for thread in range(self.rows.run.threads):
            memset(self.parts[thread], 0, self.k * sizeof(Count))
        if self.weights.views != NULL:
            clear_sums(&self.weights, self.rows)
        if self.sums.views != NULL:
            clear_sums(&self.sums, self.rows)
        return 0

    cdef void record(self, int thread, Moves moves) noexcept nogil:
        """Takes in some changes, and uses up their lists."""
        cdef Count* counts = self.parts[thread]
        cdef int32_t* row = moves.row
        cdef int32_t* left = moves.left
        cdef int32_t* joined = moves.joined
        cdef bint all_count = self.rows.weight == NULL and not self.rows.has_zero_rows, member
        cdef int kept = 0, done = 0, count, i
        for i in range(moves.count):
            member = all_count or weight_of(self.rows, moves.start + row[i]) > 0
            counts[joined[i]].rows += 1
            counts[joined[i]].members += member
            counts[joined[i]].arrivals += member
            if left[i] >= 0:
                counts[left[i]].rows -= 1
                counts[left[i]].members -= member
                counts[left[i]].changed |= member
            if not all_count:
                row[kept], left[kept], joined[kept] = row[i], left[i], joined[i]
            kept += member
        while done < kept:
            count = min(self.rows.capacity, kept - done)
            transfer(self, thread, moves.start, row + done, left + done, joined + done, count)
            done += count

    cdef int64_t merge(self) noexcept nogil:
        """Adds up the threads' counts. Returns how many members have moved."""
        cdef int64_t moved = 0
        cdef Count* count
        cdef Count* part
        cdef int c, thread
        self.empty = 0
        for c in range(self.k):
            count = &self.counts[c]
            for thread in range(1, self.rows.run.threads):
                part = &self.parts[thread][c]
                count.rows += part.rows
                count.members += part.members
                count.arrivals += part.arrivals
                count.changed |= part.changed
                part[0] = Count(0, 0, 0, False)
            moved += count.arrivals
            count.changed |= count.arrivals > 0
            count.arrivals = 0
            self.empty += count.members == 0
            if count.changed and self.weights.views != NULL:
                gather_sums(&self.weights, c)
        return moved

    cdef double weight(self, int cluster) noexcept nogil:
        cdef double low
        if self.weights.views == NULL:
            return self.counts[cluster].members
        return first_column(&self.weights, cluster, &low) / self.weights.views[0].gain

    cdef bint mean(self, int cluster, double* point) noexcept nogil:
        """Writes a cluster's weighted mean as a padded point, if it has one."""
        cdef double high = self.counts[cluster].members, low = 0, shrink = 1 / self.sums.views[0].gain
        cdef int64_t j
        gather_sums(&self.sums, cluster)
        if self.weights.views != NULL:
            high = first_column(&self.weights, cluster, &low)
        if not high > 0:
            return False
        self.rows.run.kernels.divide(&self.sums.views[0], cluster, high, low, point)
        for j in range(self.rows.d):
            point[j] *= shrink
        for j in range(self.rows.d, self.rows.stride):
            point[j] = 0
        return True


cdef void transfer(Tally tally, int thread, int64_t start, const int32_t* row, const int32_t* left,
                   const int32_t* joined, int count) noexcept nogil:
    cdef bint weighted = tally.weights.views != NULL
    cdef double weight[KM_BATCH]
    cdef km_batch* batch
    cdef int i
    if weighted:
        batch = tally.rows.weights.fetch(thread, start, row, count)
        tally.rows.run.kernels.transfer(batch, NULL, left, joined, &tally.weights.views[thread])
        for i in range(count):
            weight[i] = tally.rows.weight[number_of(tally.rows, start + row[i])] * tally.weights.views[0].gain
    if tally.sums.views != NULL:
        batch = tally.rows.fetch(thread, start, row, count)
        tally.rows.run.kernels.transfer(batch, &weight[0] if weighted else NULL, left, joined,
                                        &tally.sums.views[thread])
