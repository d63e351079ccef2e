"""The rows and centers on one grid of int16, which halves the tile screen's products and the memory that it reads."""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt
from libc.stdint cimport INT32_MAX
from libc.string cimport memchr

from .arena cimport Memory, if_room, memory_of, zeros
from .centers cimport center_at
from .kernels cimport KM_BATCH, KM_WORD_RADIUS, km_batch, round_up

cdef enum:
    COARSE = 8  # a block goes back to float32 once one row in this many is left in doubt

cdef enum BlockState:
    UNREAD
    ROUNDED
    TOO_COARSE


@cython.final
@cython.no_gc
cdef class Words:
    cdef int allocate(self, const Frame* frame, int block_size, int64_t blocks) except -1 nogil:
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Words))
        cdef int64_t d = self.centers.rows.d
        cdef int64_t slots = round_up(self.centers.k, self.centers.rows.run.kernels.step)
        self.frame = frame
        self.stride = round_up(d, 2)
        self.pitch = round_up(block_size * self.stride, 32) + 32  # the kernels write and read a vector past a row
        self.tiled.k = self.centers.k
        self.tiled.values = <float*>zeros(memory, slots * (self.stride // 2 + 1), sizeof(float))
        self.clipped = <char*>zeros(memory, self.centers.k, 1)
        self.states = <char*>zeros(memory, blocks, 1)
        self.set_grid()
        if self.tiled.unit > 0:
            self.codes = <int16_t*>if_room(memory, blocks * self.pitch, sizeof(int16_t))
        return 0

    cdef void set_grid(self) noexcept nogil:
        """Call this whenever the frame has changed. The unit is 0 if no grid suits the frame's rows."""
        cdef double unit = self.frame.extent * self.frame.gain / KM_WORD_RADIUS
        self.tiled.unit = unit if 1e-9 < unit < 1 else 0
        # Rounding moves a row and a center by up to half a unit in each column; float32's part is under 0.02 each.
        self.tiled.error = (sqrt(self.centers.rows.d) + 0.1) * self.tiled.unit

    cdef void pack_center(self, int64_t center) noexcept nogil:
        """A center beyond the grid is pulled in to its edge. That is nearer to every row on the grid, so it still gives
        a lower bound; `rank` withdraws the upper one."""
        cdef int64_t d = self.centers.rows.d, step = self.centers.rows.run.kernels.step, norm = 0, j
        cdef int32_t* out = <int32_t*>self.tiled.values + (center & -step) * (self.stride // 2 + 1) + (center & (step - 1))
        cdef const double* origin = self.frame.packing.origin
        cdef const double* gain = self.frame.packing.gain
        cdef double length = 0, shrink, rounder = 6755399441055744.0  # 1.5 * 2^52
        cdef int64_t code
        if center >= self.centers.k or self.codes == NULL or self.tiled.unit == 0:
            out[0] = INT32_MAX
            return
        cdef const double* value = center_at(self.centers, center)
        for j in range(d):
            length += ((value[j] - origin[j]) * gain[j]) * ((value[j] - origin[j]) * gain[j])
        length = sqrt(length) / self.tiled.unit
        cdef bint finite = isfinite(length)
        self.clipped[center] = not length < KM_WORD_RADIUS
        shrink = (KM_WORD_RADIUS / length if self.clipped[center] else 1) / self.tiled.unit
        for j in range(d):
            code = <int64_t>((value[j] - origin[j]) * gain[j] * shrink + rounder - rounder) if finite else 0
            (<int16_t*>(out + ((j >> 1) + 1) * step))[j & 1] = -code
            norm += code * code
        out[0] = norm // 2

    cdef bint holds(self, const Block* block) noexcept nogil:
        """Whether to screen the block in int16. Makes its copy on first use."""
        cdef km_batch* batch
        cdef int done = 0
        if self.codes == NULL or self.tiled.unit == 0:
            return False
        if self.states[block.index] == UNREAD:
            while done < block.count:
                batch = self.centers.rows.fetch(block.thread, block.start + done, NULL,
                                                min(self.centers.rows.capacity, block.count - done))
                self.centers.rows.run.kernels.round_to_words(batch, &self.frame.packing, self.tiled.unit,
                                                             self.codes + block.index * self.pitch + done * self.stride)
                done += batch.count
            self.states[block.index] = ROUNDED
        return self.states[block.index] == ROUNDED

    cdef void rank(self, const Block* block, const int32_t* active, int64_t first, int count, float* tile,
                   int32_t* label, float* upper, float* lower) noexcept nogil:
        """The kernel's `rank`, for `count` of the block's active rows (NULL: all) from the `first` on."""
        cdef const int16_t* codes = self.codes + block.index * self.pitch
        cdef const char* row[KM_BATCH]
        cdef km_batch batch = km_batch(row=&row[0], unit=NULL, count=count, wide=False, d=self.stride // 2,
                                       scattered=active != NULL, stored=NULL)
        cdef int i
        if active == NULL:
            codes += first * self.stride
        self.centers.rows.run.kernels.locate(row, <const char*>codes, 2 * self.stride,
                                             active + first if active else NULL, count)
        self.centers.rows.run.kernels.rank_words(&batch, &self.frame.packing, &self.tiled, tile, label, upper, lower)
        if memchr(self.clipped, True, self.centers.k) != NULL:
            for i in range(count):
                if self.clipped[label[i]]:
                    upper[i] = INFINITY

    cdef void review(self, const Block* block, int64_t doubtful) noexcept nogil:
        if doubtful * COARSE > block.count:
            self.states[block.index] = TOO_COARSE
