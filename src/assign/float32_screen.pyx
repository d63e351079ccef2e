"""The float32 screen, behind Hamerly's filter. It serves every metric and shape, and finishes the other screens' work.

A row's margin is a lower bound on how much farther its second nearest center is than its own. Each sweep takes off the
drift of its own center and the largest drift of any other. While the margin stays positive, the row is not looked at.

Rows that are not worth screening have no centering. Then the referee measures them against every center.
"""

cimport cython
from libc.math cimport isfinite
from libc.string cimport memcmp, memcpy

from ..data.metric cimport Metric, raw_of
from ..data.reader cimport fetch
from ..data.referee cimport choose_nearest, nearest_scratch_size
from ..runtime.arena cimport Memory, alloc, memory_of
from ..runtime.arithmetic cimport round_up
from ..runtime.kernels cimport (KM_TILE, km_candidates_pitch, km_float32_scratch_size, km_int16_block_size,
                                km_sparse_scratch_size)
from ..runtime.tuning cimport REFEREE_COST
from .centering cimport packed_above
from .float32_centers cimport pack_float32_centers
from .int16_centers cimport allocate_int16_centers, pack_int16_centers

cdef enum:
    ROWS_PER_POLL = 1024  # the referee checks for Ctrl-C after this many rows
    FIRST_CREDIT = 8  # a thread gives int16 up once it has failed on this many more tiles than it has served


@cython.no_gc
cdef class FastScreen(Screen):
    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil:
        """Takes memory, and may change the plan's block size.

        Returns False, and leaves the plan as it is, if the screen cannot serve these sweeps after all.
        """

    cdef void restart(self) noexcept nogil:
        """The centers are new, and so are the rows unless this is a fit. The next sweep is the first."""

    cdef void regroup(self) noexcept nogil:
        """The centers will not move far from here, so this is a good time to sort them into groups."""


@cython.no_gc
cdef class Float32Screen(Screen):
    cdef int reserve(self, const Centering* centering, int block_size, int n_nearest) except -1 nogil:
        """Takes memory for blocks of this size, which may be 0, and for `nearest` with up to `n_nearest` centers a row."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Float32Screen))
        cdef int64_t k = self.centers.k, d = self.rows.d if centering != NULL else 0
        cdef int64_t tile = km_float32_scratch_size(d, k, n_nearest), step = self.context.kernels.step, thread
        cdef Float32Scratch* scratch
        if self.rows.sparse:
            tile, step = km_sparse_scratch_size(d, k, n_nearest, centered_values(self.rows, centering)), KM_TILE
        self.centering = centering
        self.packed = km_packed_centers(<float*>alloc(memory, round_up(k, step) * (d + 1), sizeof(float)), k, 0, 0)
        self.margin_loss = <float*>alloc(memory, k, sizeof(float))
        self.scratch = <Float32Scratch*>alloc(memory, self.context.threads, sizeof(Float32Scratch))
        for thread in range(self.context.threads):
            scratch = &self.scratch[thread]
            scratch.tile = <float*>alloc(memory, tile, sizeof(float))
            scratch.candidates = <int32_t*>alloc(memory, km_candidates_pitch(k) * tile_rows(self.context, self.rows),
                                                 sizeof(int32_t))
            scratch.raw = <double*>alloc(memory, nearest_scratch_size(k), sizeof(double))
            scratch.active = <int32_t*>alloc(memory, 2 * (block_size + KM_TILE), sizeof(int32_t))
            scratch.doubtful = scratch.active + block_size + KM_TILE
        return 0

    cdef int add_int16(self) except -1 nogil:
        """After `reserve`, has `list_candidates` try int16 first, which halves the products."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Float32Screen))
        cdef int thread
        allocate_int16_centers(self.centers, &self.grid, memory)
        for thread in range(self.context.threads):
            self.scratch[thread].codes = <int16_t*>alloc(memory, km_int16_block_size(KM_TILE * (self.rows.d + 1)),
                                                         sizeof(int16_t))
        return 0

    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil:
        """Packs the centers, and works out what their drift takes off the margins."""
        cdef const double* drift = self.centers.drift
        cdef int k = self.centers.k, fastest = 0, c
        cdef double others = 0  # the largest drift apart from that of the fastest center
        self.centering = centering
        if centering == NULL:
            return 0
        for c in range(1, k):
            others = max(others, min(drift[c], drift[fastest]))
            if drift[c] > drift[fastest]:
                fastest = c
        for c in range(k):
            self.margin_loss[c] = (packed_above(centering, max(drift[c], 0))
                                   + packed_above(centering, others if c == fastest else max(drift[fastest], 0)))
        if self.grid.packed.values != NULL:
            pack_int16_centers(self.centers, centering, &self.grid)
            for c in range(self.context.threads):
                self.scratch[c].credit = FIRST_CREDIT
        return pack_float32_centers(self.context, self.centers, centering, self.packed.values)

    cdef bint assign(self, Block* block) noexcept nogil:
        cdef int32_t* active = NULL
        cdef int count = block.count, i
        if self.centering == NULL:
            for i in range(count):
                self.scratch[block.thread].doubtful[i] = i
        else:
            count = self.filter(block, &active)
            count = self.screen_rows(block, active, count)
        self.settle(block, count)
        return True

    cdef int filter(self, Block* block, int32_t** active) noexcept nogil:
        """Lowers the margins, points `active` to a list of the rows that have none left, and returns their count.

        In a fresh block every row is active, and `active` is left as it is.
        """
        if block.fresh:
            return block.count
        active[0] = self.scratch[block.thread].active
        return self.context.kernels.shrink_margins(block.bound, block.labels, self.margin_loss, self.centers.k, block.count,
                                                   active[0])

    cdef int screen_rows(self, Block* block, const int32_t* active, int count) noexcept nogil:
        """Gives the active rows (NULL: all) their likely label and its margin. Lists and counts those that are in doubt."""
        cdef Float32Scratch* scratch = &self.scratch[block.thread]
        cdef Estimates found
        cdef km_batch* batch
        cdef int done = 0, doubts = 0
        while done < count:
            if active == NULL:
                batch = fetch(self.context, block.rows, block.thread, block.start + done, NULL, count - done)
            else:
                batch = fetch(self.context, block.rows, block.thread, block.start, active + done, count - done)
            self.context.kernels.float32_nearest(batch, &self.centering.packing, &self.packed, scratch.tile, found.label,
                                                 found.upper, found.lower)
            doubts += store_estimates(self.context, block, active, done, batch.count, &found, scratch.doubtful + doubts)
            done += batch.count
        return doubts

    cdef void settle(self, Block* block, int count) noexcept nogil:
        """Has the referee label the first `count` rows in this thread's list of doubtful ones."""
        cdef const int32_t* doubtful = self.scratch[block.thread].doubtful
        cdef int32_t label[KM_TILE]
        cdef double raw[KM_TILE]
        cdef km_batch* batch
        cdef int done = 0, i
        while done < count:
            batch = fetch(self.context, block.rows, block.thread, block.start, doubtful + done,
                          min(tile_rows(self.context, self.rows), count - done))
            self.nearest(block.thread, batch, 1, label, raw)
            for i in range(batch.count):
                block.labels[doubtful[done + i]] = label[i]
                block.nonfinite |= not isfinite(raw[i])
            done += batch.count
            if done % ROWS_PER_POLL == 0 and self.context.is_interrupted(block.thread):
                block.nonfinite = True  # so that nothing reads the missing labels
                return

    cdef int keep_within(self, int thread, int64_t start, int32_t* picks, int count, const double* raw) noexcept nogil:
        """Drops from `picks` the rows that surely have no center within a limit, and returns how many are left.

        Entry i stands for row start + picks[i], whose limit is the raw distance raw[picks[i]].
        """
        cdef float lower[KM_BATCH]
        cdef double unpack = 1 / self.centering.factor
        cdef Metric metric = self.rows.metric
        cdef km_batch* batch
        cdef int done = 0, kept = 0, i
        while done < count:
            batch = fetch(self.context, self.rows, thread, start, picks + done, count - done)
            self.context.kernels.float32_lower_bounds(batch, &self.centering.packing, &self.packed,
                                                      self.scratch[thread].tile, lower)
            for i in range(batch.count):
                if not raw_of(metric, max(lower[i], 0) * unpack) > raw[picks[done + i]]:
                    picks[kept] = picks[done + i]
                    kept += 1
            done += batch.count
        return kept

    cdef void list_candidates(self, int thread, const km_batch* batch, const km_pricing* pricing, int n,
                              int* counts) noexcept nogil:
        """Fills a thread's lists of candidates for one tile of rows, as the kernel `float32_candidates` does."""
        cdef Float32Scratch* scratch = &self.scratch[thread]
        if self.grid.packed.spacing > 0 and not self.grid.any_clipped and scratch.credit > 0:
            if list_in_int16(self, scratch, batch, pricing, n, counts):
                scratch.credit += 1
                return
            scratch.credit -= 1
        self.context.kernels.float32_candidates(batch, &self.centering.packing, &self.packed, pricing, n, scratch.tile,
                                                scratch.candidates, counts)

    cdef void nearest(self, int thread, const km_batch* batch, int n, int32_t* labels, double* raw) noexcept nogil:
        """Writes the n nearest centers of each row of one tile, and their raw distances."""
        cdef Float32Scratch* scratch = &self.scratch[thread]
        cdef int64_t k = self.centers.k, i
        cdef int counts[KM_TILE]
        # Screening is no help if three quarters of the centers are wanted. And centers that are packed for sparse rows
        # cannot be screened against a dense batch, such as a batch of the centers themselves.
        cdef bint screened = (self.centering != NULL and (n == 1 or 4 * <int64_t>n < 3 * k)
                              and self.rows.sparse == (batch.sparse != NULL))
        if screened:
            self.list_candidates(thread, batch, NULL, n, counts)
        else:
            for i in range(k):
                scratch.candidates[i] = i
        for i in range(batch.count):
            # With at most two extra candidates, measuring them is cheap enough not to look for a repeated row.
            if screened and counts[i] > n + 2 and repeats_last_row(batch, i):
                memcpy(labels + i * n, labels + (i - 1) * n, n * sizeof(int32_t))
                memcpy(raw + i * n, raw + (i - 1) * n, n * sizeof(double))
            else:
                choose_nearest(self.context, batch, i, &self.centers.points,
                               scratch.candidates + (i * km_candidates_pitch(k) if screened else 0),
                               counts[i] if screened else k, self.centers.rank, n, labels + i * n, raw + i * n, scratch.raw)


cdef bint list_in_int16(Float32Screen screen, Float32Scratch* scratch, const km_batch* batch, const km_pricing* pricing,
                        int n, int* counts) noexcept nogil:
    """Returns False if the lists are so long that screening the tile again in float32 is quicker than measuring them."""
    cdef const char* row[KM_TILE]
    cdef km_batch codes = km_batch(row=&row[0], inverse_norm=NULL, count=batch.count, float64=False, d=(batch.d + 1) // 2,
                                   scattered=False, sparse=NULL)
    cdef int64_t total = 0
    cdef int i
    screen.context.kernels.int16_quantize(batch, &screen.centering.packing, screen.grid.packed.spacing, scratch.codes)
    screen.context.kernels.locate_rows(row, <const char*>scratch.codes, 2 * codes.d * sizeof(int16_t), NULL, batch.count)
    screen.context.kernels.int16_candidates(&codes, &screen.centering.packing, &screen.grid.packed, pricing, n, scratch.tile,
                                            scratch.candidates, counts)
    for i in range(batch.count):
        total += counts[i]
    return total < batch.count * (2 * <int64_t>n + screen.centers.k // REFEREE_COST)


cdef int store_estimates(Context context, Block* block, const int32_t* active, int64_t first, int64_t count,
                         const Estimates* found, int32_t* doubtful) noexcept nogil:
    """Stores the labels and margins of `count` active rows, from the `first` on. Lists and counts those in doubt."""
    cdef int32_t* labels = block.labels
    cdef float* margin = block.bound
    cdef int64_t doubts = context.kernels.list_overlaps(found.lower, found.upper, count, doubtful), row, i
    for i in range(doubts):
        doubtful[i] = first + doubtful[i] if active == NULL else active[first + doubtful[i]]
    if active == NULL:
        memcpy(labels + first, found.label, count * sizeof(int32_t))
        for i in range(count):
            margin[first + i] = found.lower[i] - found.upper[i]
    else:
        for i in range(count):
            row = active[first + i]
            labels[row], margin[row] = found.label[i], found.lower[i] - found.upper[i]
    return doubts


cdef inline int64_t centered_values(const Rows* rows, const Centering* centering) noexcept nogil:
    """The most values in a sparse row once its centered columns have been filled in; 0 if no column is centered."""
    return rows.longest + centering.packing.n_centered if centering != NULL and centering.packing.n_centered else 0


cdef inline bint repeats_last_row(const km_batch* batch, int i) noexcept nogil:
    """Whether a dense row equals the one before it in the batch.

    Rows that are about equally far from many centers are mostly copies of one row, such as zeros or sentinels.
    """
    return (i > 0 and batch.sparse == NULL
            and memcmp(batch.row[i], batch.row[i - 1], batch.d * (sizeof(double) if batch.float64 else sizeof(float))) == 0)
