"""Labels by the tile screen, behind Hamerly's filter.

A row's `margin` is a bound below the gap between its second nearest center and its own. A sweep takes off the drift of
its own center and the largest drift of any other; while the margin stays positive, the row is not looked at.
"""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite, ldexp
from libc.string cimport memcmp, memcpy, memset

from .arena cimport Memory, memory_of, take
from .centers cimport center_at
from .distance cimport judge
from .frame cimport packed_above
from .kernels cimport KM_BATCH, KM_TILE, ceil_div, round_up

cdef enum:
    PACKED_PER_TASK = 64  # centers; a multiple of every target's step
    COLUMNS_PER_TASK = 128  # of all centers, for sparse rows; they stay in the first-level cache


@cython.final
@cython.no_gc
cdef class TileScreen:
    cdef int allocate(self, const Frame* frame, int block_size, int64_t blocks, int n_nearest) except -1 nogil:
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(TileScreen))
        cdef int64_t k = self.centers.k, d = self.rows.d if frame != NULL else 0
        cdef int64_t tile = (d + k + KM_TILE + n_nearest) * (1 if self.rows.sparse else <int>KM_TILE)
        cdef int step = <int>KM_TILE if self.rows.sparse else self.rows.run.kernels.step, thread
        cdef TileScratch* scratch
        if frame != NULL and frame.packing.n_centered:
            tile += 2 * (self.rows.longest + frame.packing.n_centered)
        self.frame = frame
        self.tiled = km_tiled(<float*>take(memory, round_up(k, step) * (d + 1), sizeof(float)), k, 0, 0)
        self.shrink = <float*>take(memory, k, sizeof(float))
        self.scratch = <TileScratch*>take(memory, self.rows.run.threads, sizeof(TileScratch))
        for thread in range(self.rows.run.threads):
            scratch = &self.scratch[thread]
            scratch.tile = <float*>take(memory, tile, sizeof(float))
            scratch.lists = <int32_t*>take(memory, (k | 1) * tile_rows(self.rows), sizeof(int32_t))
            scratch.raw = <double*>take(memory, 3 * (k + 8), sizeof(double))
            scratch.active = <int32_t*>take(memory, 2 * (block_size + KM_TILE), sizeof(int32_t))
            scratch.doubtful = scratch.active + block_size + KM_TILE
        return 0 if self.words is None else self.words.allocate(frame, block_size, blocks)

    cdef int refresh(self) except -1 nogil:
        """Packs the centers, and works out what their drift does to the margins."""
        cdef const double* drift = self.centers.drift
        cdef int k = self.centers.k, fastest = 0, c
        cdef double others = 0
        if self.frame == NULL:
            return 0
        for c in range(1, k):
            others = max(others, min(drift[c], drift[fastest]))
            if drift[c] > drift[fastest]:
                fastest = c
        for c in range(k):
            self.shrink[c] = (packed_above(self.frame, max(drift[c], 0))
                              + packed_above(self.frame, others if c == fastest else max(drift[fastest], 0)))
        if self.words is not None:
            self.words.set_grid()
        if self.rows.sparse:
            self.rows.run.spread(pack_norms_task, <void*>self, round_up(k, KM_TILE) // KM_TILE,
                                 k * (self.rows.d / 2.0 if self.frame.packing.n_centered else 10))
            return self.rows.run.spread(pack_columns_task, <void*>self, ceil_div(self.rows.d, COLUMNS_PER_TASK),
                                        3.0 * k * self.rows.d)
        return self.rows.run.spread(pack_task, <void*>self, ceil_div(k, PACKED_PER_TASK), 3.0 * k * self.rows.d)

    cdef void assign(self, Block* block) noexcept nogil:
        cdef TileScratch* scratch = &self.scratch[block.thread]
        cdef int32_t* active = NULL
        cdef int count = block.count, i
        cdef bint in_words
        if self.frame == NULL:
            for i in range(count):
                scratch.doubtful[i] = i
        else:
            in_words = self.words is not None and self.words.holds(block)
            if not block.fresh:
                active = scratch.active
                count = self.rows.run.kernels.narrow_margins(block.bound, block.labels, self.shrink, self.centers.k,
                                                             count, active)
            count = screen_rows(self, block, active, count, in_words)
            if in_words:  # float32 settles most of its doubts, and gives rows beyond its grid a margin
                self.words.review(block, count)
                memcpy(scratch.active, scratch.doubtful, count * sizeof(int32_t))
                count = screen_rows(self, block, scratch.active, count, False)
        self.settle(block, count)

    cdef void settle(self, Block* block, int count) noexcept nogil:
        """Has the referee label the first `count` rows in the thread's list of doubtful ones."""
        cdef TileScratch* scratch = &self.scratch[block.thread]
        cdef int32_t label[KM_TILE]
        cdef double raw[KM_TILE]
        cdef km_batch* batch
        cdef int done = 0, i
        while done < count:
            batch = self.rows.fetch(block.thread, block.start, scratch.doubtful + done,
                                    min(tile_rows(self.rows), count - done))
            self.nearest(block.thread, batch, 1, label, raw)
            for i in range(batch.count):
                block.labels[scratch.doubtful[done + i]] = label[i]
                block.unmeasurable |= not isfinite(raw[i])
            done += batch.count
            if done % 1024 == 0 and self.rows.run.stopped(block.thread):
                block.unmeasurable = True  # so that nothing reads the missing labels
                return

    cdef int within(self, int thread, int64_t start, int32_t* picks, int count, const double* raw) noexcept nogil:
        """Keeps, and counts, those of rows start + picks[i] that may have a center within raw[picks[i]]."""
        cdef float lower[KM_BATCH]
        cdef double unpack = 1 / self.frame.gain, least
        cdef bint manhattan = self.rows.metric.manhattan
        cdef km_batch* batch
        cdef int done = 0, kept = 0, i
        while done < count:
            batch = self.rows.fetch(thread, start, picks + done, min(self.rows.capacity, count - done))
            self.rows.run.kernels.floors(batch, &self.frame.packing, &self.tiled, self.scratch[thread].tile, lower)
            for i in range(batch.count):
                least = max(lower[i], 0) * unpack
                if not (least if manhattan else least * least) > raw[picks[done + i]]:
                    picks[kept] = picks[done + i]
                    kept += 1
            done += batch.count
        return kept

    cdef void nearest(self, int thread, const km_batch* batch, int n, int32_t* labels, double* raw) noexcept nogil:
        """The n nearest centers of each row of one tile, and their raw distances."""
        cdef TileScratch* scratch = &self.scratch[thread]
        cdef int64_t k = self.centers.k, i
        cdef int lengths[KM_TILE]
        cdef bint screened = self.frame != NULL and (n == 1 or 4 * <int64_t>n < 3 * k)  # or nearly all are wanted anyway
        screened &= self.rows.sparse == (batch.stored != NULL)  # the centers are packed for one kind of row
        if screened:
            self.rows.run.kernels.shortlist(batch, &self.frame.packing, &self.tiled, n, scratch.tile, scratch.lists,
                                            lengths)
        for i in range(0 if screened else k):
            scratch.lists[i] = i
        for i in range(batch.count):
            if screened and lengths[i] > n + 2 and repeats_last_row(batch, i):
                memcpy(labels + i * n, labels + (i - 1) * n, n * sizeof(int32_t))
                memcpy(raw + i * n, raw + (i - 1) * n, n * sizeof(double))
            else:
                judge(self.rows, batch, i, &self.centers.points, scratch.lists + i * (k | 1) * screened,
                      lengths[i] if screened else k, self.centers.rank, n, labels + i * n, raw + i * n, scratch.raw)


cdef inline bint repeats_last_row(const km_batch* batch, int i) noexcept nogil:
    """Rows that are about as far from many centers are mostly copies of one: zero rows under cosine, or sentinels."""
    return (i > 0 and batch.stored == NULL
            and memcmp(batch.row[i], batch.row[i - 1], batch.d * (8 if batch.wide else 4)) == 0)


cdef int screen_rows(TileScreen screen, Block* block, const int32_t* active, int count, bint in_words) noexcept nogil:
    """Gives the active rows (NULL: all) the label that seems right and its margin. Lists and counts those in doubt."""
    cdef TileScratch* scratch = &screen.scratch[block.thread]
    cdef int32_t* doubtful = scratch.doubtful
    cdef int32_t* labels = block.labels
    cdef float* margin = block.bound
    cdef int32_t label[KM_BATCH]
    cdef float upper[KM_BATCH]
    cdef float lower[KM_BATCH]
    cdef km_batch* batch
    cdef int64_t done = 0, size, found, i
    while done < count:
        size = min(<int64_t>(KM_BATCH if in_words else screen.rows.capacity), count - done)
        if in_words:
            screen.words.rank(block, active, done, size, scratch.tile, label, upper, lower)
        else:
            if active == NULL:
                batch = screen.rows.fetch(block.thread, block.start + done, NULL, size)
            else:
                batch = screen.rows.fetch(block.thread, block.start, active + done, size)
            screen.rows.run.kernels.rank(batch, &screen.frame.packing, &screen.tiled, scratch.tile, label, upper, lower)
        found = screen.rows.run.kernels.overlaps(lower, upper, size, doubtful)
        for i in range(found):
            doubtful[i] = done + doubtful[i] if active == NULL else active[done + doubtful[i]]
        if active == NULL:
            for i in range(size):
                labels[done + i], margin[done + i] = label[i], lower[i] - upper[i]
        else:
            for i in range(size):
                labels[active[done + i]], margin[active[done + i]] = label[i], lower[i] - upper[i]
        doubtful += found
        done += size
    return doubtful - scratch.doubtful


cdef void pack_task(void* screen, int64_t index, int thread) noexcept nogil:
    cdef int64_t end = round_up((<TileScreen>screen).centers.k, (<TileScreen>screen).rows.run.kernels.step), c
    for c in range(index * PACKED_PER_TASK, min(end, (index + 1) * PACKED_PER_TASK)):
        pack_center(<TileScreen>screen, c)
        if (<TileScreen>screen).words is not None:
            (<TileScreen>screen).words.pack_center(c)


cdef inline void pack_center(TileScreen screen, int64_t c) noexcept nogil:
    cdef int64_t d = screen.rows.d, step = screen.rows.run.kernels.step, j
    cdef float* out = screen.tiled.values + (c & -step) * (d + 1) + (c & (step - 1))
    cdef const double* origin = screen.frame.packing.origin
    cdef const double* gain = screen.frame.packing.gain
    cdef const double* value
    cdef bint manhattan = screen.rows.metric.manhattan
    cdef double norm = 0
    cdef float x
    if c < screen.centers.k:
        value = center_at(screen.centers, c)
        for j in range(d):
            x = <float>((value[j] - origin[j]) * gain[j])
            norm += fabs(x) if manhattan else <double>x * x
            out[(j + 1) * step] = x if manhattan else -2 * x
        out[0] = 0 if manhattan else norm
        if norm < 1.2e30:
            return
    # A center too far to pack stands in as "at least this far": between the kernel's REACHABLE and its true distance
    # from any row that is SCREENABLE. Padding is farther still.
    out[0] = ldexp(1, 98 if c < screen.centers.k else 110)
    for j in range(d):
        out[(j + 1) * step] = 0


cdef void pack_norms_task(void* screen, int64_t index, int thread) noexcept nogil:
    pack_norms(<TileScreen>screen, index * KM_TILE)


cdef void pack_norms(TileScreen screen, int64_t first) noexcept nogil:
    """The first line that kernels/sparse_screen.h reads. Far centers and padding stand in as in `pack_center`."""
    cdef int64_t k = screen.centers.k, c
    cdef double norm
    for c in range(first, first + KM_TILE):
        if c >= k:
            norm = INFINITY
        elif screen.frame.packing.n_centered:
            norm = distance_from_origin(screen, center_at(screen.centers, c))
        else:
            norm = screen.centers.points.norms[2 * c]
        norm = norm * screen.frame.gain * screen.frame.gain
        screen.tiled.values[c] = norm if norm < ldexp(1, 97) else ldexp(1, 98 if c < k else 110)


cdef double distance_from_origin(TileScreen screen, const double* center) noexcept nogil:
    """Squared. Centers for sparse rows may have no padding, which the referee would read."""
    cdef const double* origin = screen.frame.packing.origin
    cdef const double* scale = screen.rows.scale
    cdef double parts[4]
    cdef double apart
    cdef int64_t j
    memset(parts, 0, sizeof(parts))
    for j in range(screen.rows.d):
        apart = (center[j] - origin[j]) * (scale[j] if scale != NULL else 1)
        parts[j & 3] += apart * apart
    return (parts[0] + parts[1]) + (parts[2] + parts[3])


cdef void pack_columns_task(void* screen, int64_t index, int thread) noexcept nogil:
    pack_columns(<TileScreen>screen, index * COLUMNS_PER_TASK)


cdef void pack_columns(TileScreen screen, int64_t first) noexcept nogil:
    """The other lines, once `pack_norms` has said which centers are too far to pack."""
    cdef int64_t k = screen.centers.k, width = round_up(k, KM_TILE), end = min(screen.rows.d, first + COLUMNS_PER_TASK), c, j
    cdef const double* origin = screen.frame.packing.origin
    cdef const double* gain = screen.frame.packing.gain
    cdef const double* value
    cdef float* out = screen.tiled.values
    memset(out + (first + 1) * width, 0, (end - first) * width * sizeof(float))
    for c in range(k):
        if out[c] < ldexp(1, 98):
            value = center_at(screen.centers, c)
            for j in range(first, end):
                out[(j + 1) * width + c] = <float>(-2 * (value[j] - origin[j]) * gain[j])
