"""Each cluster's count, weight and exact sum. Only the rows that change cluster change them."""

cimport cython
from libc.string cimport memcpy, memset

from ..data.metric cimport normalizes, uses_medians
from ..data.reader cimport fetch
from ..data.rows cimport all_weigh_one, input_row, weight_of
from ..runtime.arena cimport Memory, alloc_each, memory_of
from ..runtime.arithmetic cimport MAX_EXPONENT
from ..runtime.kernels cimport KM_BATCH, KM_FLOAT64, KM_TILE, batch_of, km_batch, km_kernels
from .exact_sums cimport Exponents, allocate_sums, clear_sums, exponents_of, gather_sums, sum_of_first_column

cdef enum:
    # Values and weights are scaled to these powers of two, so that their products neither overflow nor lose digits.
    VALUE_EXPONENT = 512
    WEIGHT_EXPONENT = 256
    # Normalized rows are summed to this many binary places, which is about 37 more than their type has. Keeping every digit
    # could take over 1,000.
    UNIT_FLOAT64_PLACES = 90
    UNIT_FLOAT32_PLACES = 62
    ROWS_PER_TASK = 2048


cdef struct Relabelling:
    void* stats
    int32_t* known
    const int32_t* labels


cdef ClusterStats new_cluster_stats(Context context, const Rows* rows, int k):
    cdef ClusterStats stats = ClusterStats.__new__(ClusterStats)
    stats.context, stats.rows, stats.k = context, rows, k
    return stats


@cython.no_gc
cdef class ClusterStats:
    cdef int allocate(self) except -1 nogil:
        """The rows must have been scanned, because their ranges fix the grid of the sums."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(ClusterStats))
        cdef Exponents values = exponents_of(self.rows.ranges.values), weights = exponents_of(self.rows.ranges.weights)
        cdef Exponents scaled = Exponents(0, 0)  # the exponents of the scaled weights, by which the values are multiplied
        self.thread_counts = <ClusterCounts**>alloc_each(memory, self.context.threads, self.k, sizeof(ClusterCounts))
        self.counts = self.thread_counts[0]
        if self.rows.weight != NULL:
            allocate_sums(self.context, &self.weights, self.k, self.rows, 1, weights, WEIGHT_EXPONENT, scaled, memory)
            scaled.top = min(<int>WEIGHT_EXPONENT, weights.top + MAX_EXPONENT)
            scaled.bottom = scaled.top - (weights.top - weights.bottom)
        if normalizes(self.rows.metric):
            values = Exponents(1, -UNIT_FLOAT64_PLACES if self.rows.type == KM_FLOAT64 else -UNIT_FLOAT32_PLACES)
        if not uses_medians(self.rows.metric):
            allocate_sums(self.context, &self.sums, self.k, self.rows, self.rows.d, values, VALUE_EXPONENT, scaled, memory)
        return 0

    cdef int clear(self) except -1 nogil:
        cdef int thread
        for thread in range(self.context.threads):
            memset(self.thread_counts[thread], 0, self.k * sizeof(ClusterCounts))
        clear_sums(self.context, &self.weights)
        return clear_sums(self.context, &self.sums)

    cdef void record(self, int thread, Moves moves) noexcept nogil:
        """Moves some rows between clusters, and overwrites the lists of `moves`. Call `merge` before reading the result."""
        cdef ClusterCounts* counts = self.thread_counts[thread]
        cdef int32_t* row = moves.row
        cdef int32_t* left = moves.left
        cdef int32_t* joined = moves.joined
        cdef bint all_members = all_weigh_one(moves.rows), member
        cdef int kept = 0, done = 0, count, i
        for i in range(moves.count):
            member = all_members or weight_of(moves.rows, moves.start + row[i]) > 0
            counts[joined[i]].rows += 1
            counts[joined[i]].members += member
            counts[joined[i]].arrivals += member
            if left[i] >= 0:
                counts[left[i]].rows -= 1
                counts[left[i]].members -= member
                counts[left[i]].stale |= member
            if not all_members:  # only members change the sums
                row[kept], left[kept], joined[kept] = row[i], left[i], joined[i]
            kept += member
        while done < kept:
            count = min(moves.rows.batch_rows, kept - done)
            move_between_sums(self, thread, Moves(moves.rows, moves.start, count, row + done, left + done, joined + done))
            done += count

    cdef int record_labels(self, int32_t* known, const int32_t* labels) except -1 nogil:
        """Records a move for each row whose label differs from its `known` one, and updates `known`.

        If `known` is NULL, no row has a cluster yet.
        """
        cdef Relabelling job = Relabelling(<void*>self, known, labels)
        return self.context.parallel_for(relabel_task, &job, self.rows.n, ROWS_PER_TASK,
                                         self.rows.n * (4.0 if known != NULL else 10.0 + self.rows.d))

    cdef int64_t merge(self) noexcept nogil:
        """Adds up the threads' counts. Returns how many members have moved."""
        cdef int64_t moved = 0
        cdef ClusterCounts* count
        cdef ClusterCounts* part
        cdef int c, thread
        self.n_empty = 0
        for c in range(self.k):
            count = &self.counts[c]
            for thread in range(1, self.context.threads):
                part = &self.thread_counts[thread][c]
                count.rows += part.rows
                count.members += part.members
                count.arrivals += part.arrivals
                count.stale |= part.stale
                part[0] = ClusterCounts(0, 0, 0, False)
            moved += count.arrivals
            count.stale |= count.arrivals > 0
            count.arrivals = 0
            self.n_empty += count.members == 0
            if count.stale and self.weights.views != NULL:
                gather_sums(&self.weights, c)
        return moved

    cdef bint move_center(self, Centers centers, int cluster, double* value) noexcept nogil:
        """Moves a center as `Centers.move` does, and returns whether it has moved.

        If so, its cluster becomes stale, and the next update recomputes the center even if no row has changed cluster.
        """
        cdef bint moved = centers.move(cluster, value) >= 0
        self.counts[cluster].stale |= moved
        return moved

    cdef double weight(self, int cluster) noexcept nogil:
        cdef double low
        if self.weights.views == NULL:
            return self.counts[cluster].members
        return sum_of_first_column(&self.weights, cluster, &low) / self.weights.views[0].factor

    cdef bint mean(self, int cluster, double* point) noexcept nogil:
        """Writes a cluster's weighted mean as a padded point. Returns False instead if the cluster weighs nothing."""
        cdef double high = self.counts[cluster].members, low = 0, shrink = 1 / self.sums.views[0].factor
        cdef int64_t j
        gather_sums(&self.sums, cluster)
        if self.weights.views != NULL:
            high = sum_of_first_column(&self.weights, cluster, &low)
        if not high > 0:
            return False
        self.context.kernels.divide_sums(&self.sums.views[0], cluster, high, low, point)
        for j in range(self.rows.d):
            point[j] *= shrink
        for j in range(self.rows.d, self.rows.stride):
            point[j] = 0
        return True


cdef void move_between_sums(ClusterStats stats, int thread, Moves moves) noexcept nogil:
    """Applies the moves of at most one batch of members to the exact sums."""
    cdef const km_kernels* kernels = stats.context.kernels
    cdef bint weighted = stats.weights.views != NULL
    cdef double weight[KM_BATCH + KM_TILE]  # the kernel loads a whole vector at each weight, also at the last
    cdef const char* pointers[KM_BATCH]
    cdef km_batch column = batch_of(&pointers[0], moves.count, 1)  # the weights are summed as rows of one column
    cdef int i
    if weighted:
        for i in range(moves.count):
            weight[i] = moves.rows.weight[input_row(moves.rows, moves.start + moves.row[i])]
            pointers[i] = <const char*>&weight[i]
        kernels.move_rows(&column, NULL, moves.left, moves.joined, &stats.weights.views[thread])
        for i in range(moves.count):
            weight[i] *= stats.weights.views[0].factor
    if stats.sums.views != NULL:
        kernels.move_rows(fetch(stats.context, moves.rows, thread, moves.start, moves.row, moves.count),
                          &weight[0] if weighted else NULL, moves.left, moves.joined, &stats.sums.views[thread])


cdef void relabel_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Relabelling* job = <Relabelling*>data
    cdef int32_t lists[3 * (ROWS_PER_TASK + KM_TILE)]  # the three padded lists of `list_moves`
    cdef size_t size = (end - start) * sizeof(int32_t)
    if job.known == NULL:
        memset(lists, -1, size)
    else:
        memcpy(lists, job.known + start, size)
        memcpy(job.known + start, job.labels + start, size)
    (<ClusterStats>job.stats).record(thread, list_moves(context, (<ClusterStats>job.stats).rows, start, end - start,
                                                        job.labels + start, lists, ROWS_PER_TASK + KM_TILE))
