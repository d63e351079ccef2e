"""For size limits: a labelling, and for each pair of clusters the row that is cheapest to move from one to the other."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from .arena cimport Memory, memory_of, take, zeros
from .centers cimport transpose_points
from .distance cimport measure
from .faults cimport complain
from .kernels cimport KM_BATCH, KM_TILE, ceil_div, km_batch, km_points, round_up
from .ordering cimport heapify, pop, push
from .rows cimport from_point, unit_weight, weight_of
from .run cimport heed, raise_flag

cdef enum:
    ROWS = 16  # measured against all centers at a time
    ROWS_PER_TASK = 512


@cython.final
@cython.no_gc
cdef class Offers:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(Offers))
        cdef int64_t k = self.centers.k, n = self.rows.n, width = round_up(k + 1, KM_TILE), i
        cdef int thread
        self.width = width
        self.labels = <int32_t*>take(memory, 3 * n + k, sizeof(int32_t))
        self.after, self.before, self.heads = self.labels + n, self.labels + 2 * n, self.labels + 3 * n
        self.candidates = <Entry*>take(memory, n, sizeof(Entry))
        self.sizes = <int64_t*>take(memory, k, sizeof(int64_t))
        self.cheapest = <double*>take(memory, (k + 1) * width, sizeof(double))
        for i in range((k + 1) * width):
            self.cheapest[i] = INFINITY
        self.columns = <double*>take(memory, width * self.rows.d, sizeof(double))
        self.scratch = <double**>take(memory, self.rows.run.threads, sizeof(double*))
        for thread in range(self.rows.run.threads):
            self.scratch[thread] = <double*>zeros(memory, (ROWS + 3) * width + ROWS * self.rows.stride, sizeof(double))
        return 0

    cdef int open(self, const double* prices) except -1 nogil:
        """Puts each row where its cost plus the cluster's price is least. The queues last until the scope is closed."""
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(Offers))
        cdef int k = self.centers.k
        cdef double cycles = <double>self.rows.n * k * (3 + self.rows.d / 4.0)
        cdef int32_t row
        self.prices = prices
        self.queues = <Queue*>take(memory, <int64_t>k * k, sizeof(Queue))
        self.firsts = <Entry*>take(memory, <int64_t>k * k, sizeof(Entry))
        # A tie goes to the first lane, so for labelling the centers lie in the order in which they will be published.
        transpose_points(self.rows, self.centers.points.values, self.centers.order, k, self.columns)
        self.rows.run.spread(label_task, <void*>self, ceil_div(self.rows.n, ROWS_PER_TASK), cycles)
        if self.unmeasurable:
            complain(self.rows)
        if self.centers.by_value:
            transpose_points(self.rows, self.centers.points.values, NULL, k, self.columns)
        memset(self.heads, -1, k * sizeof(int32_t))
        memset(self.sizes, 0, k * sizeof(int64_t))
        for row in range(self.rows.n - 1, -1, -1):
            link(self, row, self.labels[row])
            heed(self.rows.run, row)
        return self.rows.run.spread(collect_task, <void*>self, k, cycles)

    cdef int confirm(self, int source, int target) except -1 nogil:
        """Makes one entry of `cheapest` exact. Returns whether it was already."""
        cdef int64_t pair = source * self.width + target
        cdef Queue* queue = &self.queues[<int64_t>source * self.centers.k + target]
        cdef double believed = self.cheapest[pair]
        while queue.size and self.labels[queue.heap[0].index] != source:
            pop(queue.heap, queue.size)
            queue.size -= 1
        if queue.size == 0:
            refill(self, queue, source, target)
        self.cheapest[pair] = queue.heap[0].key if queue.size else INFINITY
        return self.cheapest[pair] == believed

    cdef int move(self, int32_t row, int target) except -1 nogil:
        cdef int source = self.labels[row], k = self.centers.k, other
        cdef const double* raw = measure_rows(self, 0, &row, 1)
        cdef double weight = weight_of(self.rows, row) * unit_weight(self.rows), extra
        cdef Queue* queue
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
                offer(queue, Entry(extra, row))
                self.cheapest[target * self.width + other] = min(self.cheapest[target * self.width + other], extra)
        return 0


cdef inline void link(Offers offers, int32_t row, int cluster) noexcept nogil:
    offers.labels[row], offers.before[row], offers.after[row] = cluster, -1, offers.heads[cluster]
    if offers.heads[cluster] >= 0:
        offers.before[offers.heads[cluster]] = row
    offers.heads[cluster] = row
    offers.sizes[cluster] += 1


cdef inline int follow(Offers offers, int32_t* row, int most, int32_t* picks) noexcept nogil:
    """Lists some rows of a cluster from `row` on, and moves that past them."""
    cdef int count = 0
    while count < min(most, offers.rows.capacity) and row[0] >= 0:
        picks[count], row[0] = row[0], offers.after[row[0]]
        count += 1
    return count


cdef double* measure_rows(Offers offers, int thread, const int32_t* picks, int count) noexcept nogil:
    """The raw distances from some rows to all centers, one row's `width` after another's."""
    cdef int64_t width = offers.width
    cdef double* raw = offers.scratch[thread] + 3 * width
    cdef km_points points = offers.rows.points(raw + ROWS * width)
    offers.rows.run.kernels.read(offers.rows.fetch(thread, 0, picks, count), points.values, points.stride)
    offers.rows.run.kernels.tabulate(offers.columns, offers.centers.k, offers.rows.d, &points, count, raw, width)
    return raw


cdef void label_task(void* offers, int64_t index, int thread) noexcept nogil:
    label_rows(<Offers>offers, index * ROWS_PER_TASK, min((<Offers>offers).rows.n, (index + 1) * ROWS_PER_TASK), thread)


cdef void label_rows(Offers offers, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int64_t width = offers.width, k = offers.centers.k, c
    cdef double* totals = offers.scratch[thread]
    cdef double* prices = totals + 2 * width
    cdef const double* raw
    cdef int32_t picks[ROWS]
    cdef double unit = unit_weight(offers.rows), weight
    cdef int count, best, i
    for c in range(width):
        prices[c] = offers.prices[offers.centers.order[c]] if c < k else INFINITY
    while start < end:
        count = min(min(<int>ROWS, offers.rows.capacity), end - start)
        for i in range(count):
            picks[i] = start + i
        raw = measure_rows(offers, thread, picks, count)
        for i in range(count):
            weight = weight_of(offers.rows, start + i) * unit
            for c in range(width):
                totals[c] = INFINITY
            best = offers.rows.run.kernels.relax(raw, 0, weight, 0, prices, 0, totals, <int64_t*>totals + width, k)
            if best < 0:
                raise_flag(&offers.unmeasurable)
                return
            # A weightless row has only the distance to go by, and under cosine a zero row not even that.
            if weight == 0 and not (offers.rows.has_zero_rows and offers.rows.unit[start + i] == 0):
                for c in range(k):
                    best = c if totals[c] == totals[best] and raw[c] < raw[best] else best
            offers.labels[start + i] = offers.centers.order[best]
            raw += width
        start += count


cdef void collect_task(void* offers, int64_t cluster, int thread) noexcept nogil:
    collect(<Offers>offers, cluster, thread)


cdef void collect(Offers offers, int source, int thread) noexcept nogil:
    """Starts each of a cluster's queues with its one best row."""
    cdef int64_t width = offers.width, k = offers.centers.k, c
    cdef double* least = offers.scratch[thread]
    cdef int64_t* best = <int64_t*>least + width
    cdef double* nothing = <double*>memset(least + 2 * width, 0, width * sizeof(double))
    cdef const double* raw
    cdef int32_t picks[ROWS]
    cdef int32_t row = offers.heads[source]
    cdef double unit = unit_weight(offers.rows)
    cdef int batches = 0, count, i
    for c in range(width):
        least[c] = INFINITY
    while row >= 0:
        count, batches = follow(offers, &row, ROWS, picks), batches + 1
        if batches % 256 == 0 and offers.rows.run.stopped(thread):
            return
        raw = measure_rows(offers, thread, picks, count)
        for i in range(count):
            offers.rows.run.kernels.relax(raw, raw[source], weight_of(offers.rows, picks[i]) * unit, 0, nothing, picks[i],
                                          least, best, k)
            raw += width
    for c in range(k):
        offers.firsts[source * k + c] = Entry(least[c], best[c])
        offers.queues[source * k + c] = Queue(offers.firsts + source * k + c, least[c] < INFINITY, 1, least[c])
        offers.cheapest[source * width + c] = least[c]


cdef inline void offer(Queue* queue, Entry entry) noexcept nogil:
    """A full queue keeps only its best, so that the many which are never asked stay small."""
    if queue.size < queue.room:
        push(queue.heap, queue.size, entry)
        queue.size += 1
        return
    if entry.key < queue.heap[0].key:
        queue.heap[0] = entry
    queue.size, queue.limit = 1, queue.heap[0].key


cdef int refill(Offers offers, Queue* queue, int source, int target) except -1 nogil:
    """Looks at all of the source's rows, and keeps several times as many as last time."""
    cdef Memory* memory = memory_of(&offers.rows.run.arena, <void*>offers, sizeof(Offers))
    cdef double raw[2][KM_BATCH]
    cdef int32_t picks[KM_BATCH]
    cdef int32_t row = offers.heads[source]
    cdef int64_t found = 0, i
    cdef double unit = unit_weight(offers.rows)
    cdef km_points center
    cdef km_batch* batch
    while row >= 0:
        batch = offers.rows.fetch(0, 0, picks, follow(offers, &row, KM_BATCH, picks))
        for i in range(2):
            center = from_point(&offers.centers.points, target if i else source)
            measure(offers.rows, batch, &center, NULL, NULL, batch.count, raw[i])
        for i in range(batch.count):
            offers.candidates[found + i] = Entry(weight_of(offers.rows, picks[i]) * unit * (raw[1][i] - raw[0][i]), picks[i])
        found += batch.count
        if row >= 0:
            offers.rows.run.check()
    cdef int64_t kept = min(found, max(2 * <int64_t>queue.room, 8 + found // 64))
    if kept > queue.room:
        queue.room = min(2 * kept, <int64_t>INT32_MAX)
        queue.heap = <Entry*>take(memory, queue.room, sizeof(Entry))
    heapify(offers.candidates, found)
    queue.size = kept
    for i in range(queue.size):  # in ascending order, which is a heap
        queue.heap[i] = pop(offers.candidates, found - i)
    queue.limit = queue.heap[queue.size - 1].key if queue.size < found else INFINITY
    return offers.rows.run.check()
