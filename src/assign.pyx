"""Giving every row its nearest center. The choice of screen is made here and nowhere else; no choice changes a label."""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.string cimport memset

from .block cimport Block, set_label
from .float32_screen cimport float32_cycles, tile_rows
from .frame cimport choose_frame
from .kernels cimport KM_TILE, ceil_div, clamp, km_batch, round_up
from .panels cimport Panels
from .tuning cimport CYCLES_PER_TASK, INT8_LEAST_CELLS, INT8_LEAST_COLUMNS, MOST_SCREENED_COLUMNS


cdef extern from * nogil:
    """
    #define count_up(counter) __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED)
    #define peek(counter) __atomic_load_n(counter, __ATOMIC_RELAXED)
    #define raise_flag(flag) __atomic_store_n(flag, 1, __ATOMIC_RELAXED)
    """
    int64_t count_up(int64_t* counter)
    int64_t peek(int64_t* counter)
    void raise_flag(bint* flag)

cdef enum:
    REGROUP_SWEEP = 1  # after their first update, centers are near the places where they will stay


cdef Assigner assigner_for(Centers centers, int k, int64_t batch_rows, Tally tally):
    """For k centers, not yet allocated, and sweeps of about `batch_rows` rows."""
    cdef Assigner assigner = Assigner.__new__(Assigner)
    cdef int64_t d = centers.rows.d
    assigner.rows, assigner.centers, assigner.tally = centers.rows, centers, tally
    assigner.float32 = Float32Screen.__new__(Float32Screen)
    assigner.float32.rows, assigner.float32.centers = centers.rows, centers
    if (centers.rows.run.kernels.quantize != NULL and not centers.rows.metric.manhattan and batch_rows >= 64
            and INT8_LEAST_COLUMNS <= d <= MOST_SCREENED_COLUMNS and k >= 32 and k * d >= INT8_LEAST_CELLS):
        assigner.int8 = Int8Screen.__new__(Int8Screen)
        assigner.int8.rows, assigner.int8.centers = centers.rows, centers
        assigner.int8.panels = Panels.__new__(Panels)
        assigner.int8.panels.centers = centers
    assigner.end = batch_rows
    return assigner


@cython.final
@cython.no_gc
cdef class Assigner:
    cdef int allocate(self, int n_nearest) except -1 nogil:
        cdef bint screened = self.rows.d <= MOST_SCREENED_COLUMNS, keep = self.tally is not None
        cdef int thread
        self.n_nearest = n_nearest
        self.block_size = choose_block_size(self)
        if screened:
            choose_frame(self.rows, &self.frame)
        self.float32.allocate(&self.frame if screened else NULL, self.block_size, n_nearest)
        if self.int8 is not None:
            self.int8.allocate(&self.frame, self.block_size, keep)
        self.states = <BlockState*>self.rows.run.take(ceil_div(self.end, self.block_size), sizeof(BlockState))
        self.bound = <float*>self.rows.run.take(self.rows.n if keep else self.rows.run.threads * self.block_size, sizeof(float))
        if keep:
            self.changes = <int32_t**>self.rows.run.take(self.rows.run.threads, sizeof(int32_t*))
            for thread in range(self.rows.run.threads):
                self.changes[thread] = <int32_t*>self.rows.run.take(3 * (self.block_size + 1), sizeof(int32_t))
        return 0

    cdef void restart(self, int32_t* labels) noexcept nogil:
        """The centers are new, and the next sweep is the first. `labels` has room for rows `first` to `end`."""
        self.labels = labels
        self.sweeps = 0
        memset(self.states, 0, ceil_div(self.end - self.first, self.block_size) * sizeof(BlockState))

    cdef int sweep(self) except -1 nogil:
        """Brings the labels, and the tally if there is one, up to date with the centers."""
        cdef int64_t count = self.end - self.first, blocks = ceil_div(count, self.block_size)
        cdef double cycles = count * float32_cycles(self.rows.d, self.centers.k)
        cdef int c
        self.centers.sort()
        self.tried = self.refused = 0
        if self.int8 is not None:
            if self.sweeps == 0 or (self.sweeps == REGROUP_SWEEP and self.int8.keep):
                self.int8.panels.regroup(self.sweeps == REGROUP_SWEEP)
            self.int8.panels.refresh()
            self.rows.run.spread(int8_task, <void*>self, blocks, cycles / 3)
        if self.int8 is None or self.tried - self.refused < blocks:
            self.float32.refresh()
            self.rows.run.spread(float32_task, <void*>self, blocks, cycles)
        if self.unmeasurable:
            self.rows.complain()
        for c in range(self.centers.k):
            self.centers.drift[c] = -1
        self.sweeps += 1
        return 0

    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil:
        """Puts a row into another cluster until the next sweep."""
        cdef Block block = block_at(self, row // self.block_size, 0)
        if self.states[block.index].by_int8:
            self.int8.forget(row, self.labels[row])
        self.bound[row] = INFINITY if self.states[block.index].by_int8 else 0
        set_label(&block, row - block.start, label)
        self.tally.record(&block)

    cdef int nearest(self, int32_t* labels, double* raw) except -1 nogil:
        """Each row's `n_nearest` centers, nearest first, with their raw distances."""
        cdef Nearest job = Nearest(<void*>self, labels, raw)
        self.float32.refresh()
        self.rows.run.spread(nearest_task, &job, ceil_div(self.rows.n, self.block_size),
                             self.rows.n * (float32_cycles(self.rows.d, self.centers.k) + 50 * self.n_nearest))
        return self.rows.complain() if self.unmeasurable else 0


cdef int choose_block_size(Assigner assigner) noexcept nogil:
    """Large enough to fill tiles and lists from the rows that a filter leaves, small enough to share out."""
    cdef int64_t d = assigner.rows.d, threads = assigner.rows.run.threads
    cdef double cycles = float32_cycles(d, assigner.centers.k) + 50 * (assigner.n_nearest - 1)
    cdef int64_t size = clamp(<int64_t>(CYCLES_PER_TASK / cycles), 512, 8192)
    if assigner.int8 is not None:
        size = clamp(393216 // d, 128, 2048)  # the codes stay in the second-level cache while the groups pass
    size = min(size, <int64_t>(200 * CYCLES_PER_TASK / cycles) + 1)  # for Ctrl-C
    size = min(size, ceil_div(assigner.end, 4 * threads if threads > 1 else 1))
    return round_up(size, min(<int>KM_TILE, assigner.rows.capacity))


cdef Block block_at(Assigner assigner, int64_t index, int thread) noexcept nogil:
    cdef int size = assigner.block_size
    cdef Block block
    memset(&block, 0, sizeof(Block))
    block.thread, block.index, block.start = thread, index, assigner.first + index * size
    block.count = min(<int64_t>size, assigner.end - block.start)
    block.labels = assigner.labels + index * size
    if assigner.tally is not None:
        block.row = assigner.changes[thread]
        block.left, block.joined = block.row + size + 1, block.row + 2 * (size + 1)
        if assigner.sweeps == 0:
            memset(block.labels, -1, block.count * sizeof(int32_t))
    return block


cdef void finish_block(Assigner assigner, Block* block) noexcept nogil:
    if block.unmeasurable:
        raise_flag(&assigner.unmeasurable)
    elif block.moved:
        assigner.tally.record(block)


cdef void int8_task(void* assigner, int64_t index, int thread) noexcept nogil:
    assign_by_int8(<Assigner>assigner, index, thread)


cdef void assign_by_int8(Assigner assigner, int64_t index, int thread) noexcept nogil:
    """A block that the screen refuses waits as many sweeps again as have passed. So do all, once most have been."""
    cdef BlockState* state = &assigner.states[index]
    cdef Block block
    state.waiting = True
    if assigner.sweeps < state.retry:
        return
    if state.by_int8 or 2 * peek(&assigner.refused) <= peek(&assigner.tried) + 4:
        block = block_at(assigner, index, thread)
        block.fresh = not state.by_int8 or assigner.sweeps == REGROUP_SWEEP
        state.by_int8 = True
        count_up(&assigner.tried)
        if assigner.int8.assign(&block, assigner.bound + (block.start if block.row != NULL else thread * assigner.block_size)):
            state.waiting = False
            finish_block(assigner, &block)
            return
        count_up(&assigner.refused)
    state.retry = 2 * assigner.sweeps + 1


cdef void float32_task(void* assigner, int64_t index, int thread) noexcept nogil:
    assign_by_float32(<Assigner>assigner, index, thread)


cdef void assign_by_float32(Assigner assigner, int64_t index, int thread) noexcept nogil:
    cdef BlockState* state = &assigner.states[index]
    cdef Block block
    if assigner.int8 is None or state.waiting:
        block = block_at(assigner, index, thread)
        block.fresh = assigner.sweeps == 0 or state.by_int8
        state.by_int8 = False
        assigner.float32.assign(&block, assigner.bound + block.start if block.row != NULL else NULL)
        finish_block(assigner, &block)


cdef struct Nearest:
    void* assigner
    int32_t* labels
    double* raw


cdef void nearest_task(void* context, int64_t index, int thread) noexcept nogil:
    nearest_in_block(<Assigner>(<Nearest*>context).assigner, <Nearest*>context, index, thread)


cdef void nearest_in_block(Assigner assigner, Nearest* job, int64_t index, int thread) noexcept nogil:
    cdef int64_t start = index * assigner.block_size, end = min(assigner.rows.n, start + assigner.block_size), i
    cdef int n = assigner.n_nearest
    cdef km_batch* batch
    while start < end:
        batch = assigner.rows.fetch(thread, start, NULL, min(<int64_t>tile_rows(assigner.rows), end - start))
        assigner.float32.nearest(thread, batch, n, job.labels + start * n, job.raw + start * n)
        for i in range(start, start + batch.count):
            if not isfinite(job.raw[(i + 1) * n - 1]):
                raise_flag(&assigner.unmeasurable)
        start += batch.count
