"""For size limits: a labelling, and for each pair of clusters the row that is cheapest to move from one to the other."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from ..data.errors cimport raise_nonfinite
from ..data.reader cimport fetch
from ..data.referee cimport measure, points_for, points_from, transpose_points
from ..data.rows cimport has_no_direction, weight_factor, weight_of
from ..runtime.arena cimport Memory, alloc, alloc_each, memory_of
from ..runtime.arithmetic cimport round_up
from ..runtime.context cimport poll_interrupt, set_flag
from ..runtime.heap cimport heap_pop, heap_push, heapify
from ..runtime.kernels cimport KM_BATCH, KM_TILE, km_batch, km_points

cdef enum:
    BATCH_ROWS = 16  # measured against all centers at a time
    LISTS = 3  # a thread's scratch starts with this many lists of `width`; a batch's distances and its points follow
    ROWS_PER_TASK = 512
    BATCHES_PER_POLL = 256
    # A queue that runs dry gets at least MIN_REFILL rows, and one in REFILL_SHARE of its cluster, to repay reading them all.
    MIN_REFILL = 8
    REFILL_SHARE = 64


@cython.no_gc
cdef class MoveQueues:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(MoveQueues))
        cdef int64_t k = self.centers.k, n = self.rows.n, width = round_up(k + 1, KM_TILE), i
        cdef int64_t scratch_size = (LISTS + BATCH_ROWS) * width + BATCH_ROWS * self.rows.stride
        self.width, self.labels = width, <int32_t*>alloc(memory, 3 * n + k, sizeof(int32_t))
        self.after, self.before, self.heads = self.labels + n, self.labels + 2 * n, self.labels + 3 * n
        self.candidates = <Entry*>alloc(memory, n, sizeof(Entry))
        self.sizes = <int64_t*>alloc(memory, k, sizeof(int64_t))
        self.cheapest = <double*>alloc(memory, (k + 1) * width, sizeof(double))
        for i in range((k + 1) * width):
            self.cheapest[i] = INFINITY
        self.columns = <double*>alloc(memory, width * self.rows.d, sizeof(double))
        self.scratch = <double**>alloc_each(memory, self.context.threads, scratch_size, sizeof(double))
        for i in range(self.context.threads):
            memset(self.scratch[i], 0, scratch_size * sizeof(double))
        return 0

    cdef int open(self, const double* prices) except -1 nogil:
        """Puts each row where its cost plus the cluster's price is lowest. The queues last until the scope is closed."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(MoveQueues))
        cdef int k = self.centers.k
        cdef double cycles = <double>self.rows.n * k * (3 + self.rows.d / 4.0)
        cdef int32_t row
        self.prices = prices
        self.queues = <MoveQueue*>alloc(memory, <int64_t>k * k, sizeof(MoveQueue))
        # A tie goes to the first lane, so for labelling the centers lie in the order in which they will be published.
        transpose_points(self.context, self.rows, self.centers.points.values, self.centers.order, k, self.columns)
        self.context.parallel_for(label_task, <void*>self, self.rows.n, ROWS_PER_TASK, cycles)
        if self.nonfinite:
            raise_nonfinite(self.context, self.rows)
        if self.centers.sorted_by_value:
            transpose_points(self.context, self.rows, self.centers.points.values, NULL, k, self.columns)
        memset(self.heads, -1, k * sizeof(int32_t))
        memset(self.sizes, 0, k * sizeof(int64_t))
        for row in range(self.rows.n - 1, -1, -1):
            link(self, row, self.labels[row])
            poll_interrupt(self.context, row)
        return self.context.parallel_for(queues_task, <void*>self, k, 1, cycles)

    cdef int confirm(self, int source, int target) except -1 nogil:
        """Makes one entry of `cheapest` exact. Returns whether it already was."""
        cdef int64_t pair = source * self.width + target
        cdef MoveQueue* queue = &self.queues[<int64_t>source * self.centers.k + target]
        cdef double believed = self.cheapest[pair]
        while queue.size and self.labels[queue.heap[0].index] != source:
            heap_pop(queue.heap, queue.size)
            queue.size -= 1
        if queue.size == 0:
            refill(self, queue, source, target)
        self.cheapest[pair] = queue.heap[0].key if queue.size else INFINITY
        return self.cheapest[pair] == believed

    cdef int move(self, int32_t row, int target) except -1 nogil:
        """Moves a row, and enters it in the queues of its new cluster."""
        cdef int source = self.labels[row], k = self.centers.k, other
        cdef const double* raw = measure_rows(self, 0, 0, &row, 1)
        cdef double weight = weight_of(self.rows, row) * weight_factor(self.rows), extra
        cdef MoveQueue* queue
        if self.before[row] < 0:
            self.heads[source] = self.after[row]
        else:
            self.after[self.before[row]] = self.after[row]
        if self.after[row] >= 0:
            self.before[self.after[row]] = self.before[row]
        self.sizes[source] -= 1
        link(self, row, target)
        for other in range(k):
            queue, extra = &self.queues[<int64_t>target * k + other], weight * (raw[other] - raw[target])
            if extra < queue.limit and other != target:
                enqueue(queue, Entry(extra, row))
                self.cheapest[target * self.width + other] = min(self.cheapest[target * self.width + other], extra)
        return 0


cdef inline void link(MoveQueues moves, int32_t row, int cluster) noexcept nogil:
    moves.labels[row], moves.before[row], moves.after[row] = cluster, -1, moves.heads[cluster]
    if moves.heads[cluster] >= 0:
        moves.before[moves.heads[cluster]] = row
    moves.heads[cluster] = row
    moves.sizes[cluster] += 1


cdef inline int next_rows(MoveQueues moves, int32_t* row, int max_rows, int32_t* picks) noexcept nogil:
    """Lists some rows of a cluster's linked list from `row` on, and advances `row` past them."""
    cdef int count = 0
    while count < min(max_rows, moves.rows.batch_rows) and row[0] >= 0:
        picks[count], row[0] = row[0], moves.after[row[0]]
        count += 1
    return count


cdef double* measure_rows(MoveQueues moves, int thread, int64_t start, const int32_t* picks, int count) noexcept nogil:
    """Returns the raw distances to all centers from the rows that `fetch` would give. The rows' lists are `width` apart."""
    cdef double* raw = moves.scratch[thread] + LISTS * moves.width
    cdef km_points points = points_for(moves.rows, raw + BATCH_ROWS * moves.width, NULL)
    cdef km_batch* batch = fetch(moves.context, moves.rows, thread, start, picks, count)
    moves.context.kernels.read_points(batch, points.values, points.stride)
    moves.context.kernels.tabulate(moves.columns, moves.centers.k, moves.rows.d, &points, count, raw, moves.width)
    return raw


cdef void label_task(Context context, void* moves, int64_t start, int64_t end, int thread) noexcept nogil:
    label_rows(<MoveQueues>moves, start, end, thread)


cdef void label_rows(MoveQueues moves, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int64_t width = moves.width, k = moves.centers.k, c
    cdef double* totals = moves.scratch[thread]
    cdef double* prices = totals + 2 * width
    cdef const double* raw
    cdef double factor = weight_factor(moves.rows), weight
    cdef int count, best, i
    for c in range(width):
        prices[c] = moves.prices[moves.centers.order[c]] if c < k else INFINITY
    while start < end:
        count = min(min(<int>BATCH_ROWS, moves.rows.batch_rows), end - start)
        raw = measure_rows(moves, thread, start, NULL, count)
        for i in range(count):
            weight = weight_of(moves.rows, start + i) * factor
            for c in range(width):
                totals[c] = INFINITY
            best = moves.context.kernels.relax(raw, 0, weight, 0, prices, 0, totals, <int64_t*>totals + width, k)
            if best < 0:
                set_flag(&moves.nonfinite)
                return
            # A row without weight costs nothing anywhere. It takes the nearest of the centers with the lowest price.
            if weight == 0 and not has_no_direction(moves.rows, start + i):
                for c in range(k):
                    best = c if totals[c] == totals[best] and raw[c] < raw[best] else best
            moves.labels[start + i] = moves.centers.order[best]
            raw += width
        start += count


cdef void queues_task(Context context, void* moves, int64_t cluster, int64_t end, int thread) noexcept nogil:
    start_queues(<MoveQueues>moves, cluster, thread)


cdef void start_queues(MoveQueues moves, int source, int thread) noexcept nogil:
    """Starts each of a cluster's queues with its one cheapest row."""
    cdef int64_t width = moves.width, k = moves.centers.k, c
    cdef MoveQueue* queues = moves.queues + source * k
    cdef double* lowest = moves.scratch[thread]
    cdef int64_t* best = <int64_t*>lowest + width
    cdef double* no_prices = <double*>memset(lowest + 2 * width, 0, width * sizeof(double))
    cdef const double* raw
    cdef int32_t picks[BATCH_ROWS]
    cdef int32_t row = moves.heads[source]
    cdef double factor = weight_factor(moves.rows)
    cdef int batches = 0, count, i
    for c in range(width):
        lowest[c] = INFINITY
    while row >= 0:
        count, batches = next_rows(moves, &row, BATCH_ROWS, picks), batches + 1
        if batches % BATCHES_PER_POLL == 0 and moves.context.is_interrupted(thread):
            return
        raw = measure_rows(moves, thread, 0, picks, count)
        for i in range(count):
            moves.context.kernels.relax(raw, raw[source], weight_of(moves.rows, picks[i]) * factor, 0, no_prices, picks[i],
                                        lowest, best, k)
            raw += width
    for c in range(k):
        queues[c] = MoveQueue(&queues[c].first, lowest[c] < INFINITY, 1, lowest[c], Entry(lowest[c], best[c]))
        moves.cheapest[source * width + c] = lowest[c]


cdef inline void enqueue(MoveQueue* queue, Entry entry) noexcept nogil:
    """A full queue keeps only its cheapest row, so that the many queues which are never asked stay small."""
    if queue.size < queue.capacity:
        heap_push(queue.heap, queue.size, entry)
        queue.size += 1
        return
    if entry.key < queue.heap[0].key:
        queue.heap[0] = entry
    queue.size, queue.limit = 1, queue.heap[0].key


cdef int refill(MoveQueues moves, MoveQueue* queue, int source, int target) except -1 nogil:
    """Measures all rows of the source, and keeps the cheapest: at least twice the queue's capacity, if it has so many."""
    cdef Memory* memory = memory_of(&moves.context.arena, <void*>moves, sizeof(MoveQueues))
    cdef double raw[2][KM_BATCH]
    cdef int32_t picks[KM_BATCH]
    cdef int32_t row = moves.heads[source]
    cdef int64_t found = 0, i
    cdef double factor = weight_factor(moves.rows)
    cdef km_points center
    cdef km_batch* batch
    while row >= 0:
        batch = fetch(moves.context, moves.rows, 0, 0, picks, next_rows(moves, &row, KM_BATCH, picks))
        for i in range(2):
            center = points_from(&moves.centers.points, target if i else source)
            measure(moves.context, batch, &center, NULL, NULL, batch.count, raw[i])
        for i in range(batch.count):
            moves.candidates[found + i] = Entry(weight_of(moves.rows, picks[i]) * factor * (raw[1][i] - raw[0][i]), picks[i])
        found += batch.count
        if row >= 0:
            moves.context.check_interrupt()
    queue.size = min(found, max(2 * <int64_t>queue.capacity, MIN_REFILL + found // REFILL_SHARE))
    if queue.size > queue.capacity:
        queue.capacity = min(2 * <int64_t>queue.size, <int64_t>INT32_MAX)
        queue.heap = <Entry*>alloc(memory, queue.capacity, sizeof(Entry))
    heapify(moves.candidates, found)
    for i in range(queue.size):  # they come in ascending order, which is a valid heap
        queue.heap[i] = heap_pop(moves.candidates, found - i)
    queue.limit = queue.heap[queue.size - 1].key if queue.size < found else INFINITY
    return moves.context.check_interrupt()
