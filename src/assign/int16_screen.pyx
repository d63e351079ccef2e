"""The int16 screen: rows and centers on one grid, which halves the float32 screen's products and the memory that it reads.

A point's codes are its coordinates on the grid, which fills a ball of KM_INT16_RADIUS steps about the origin. This screen
shares the float32 screen's filter and margins.
"""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt
from libc.stdint cimport INT32_MAX
from libc.string cimport memchr, memcpy

from ..data.centers cimport center_at
from ..data.reader cimport fetch
from ..runtime.arena cimport Memory, alloc_optional, alloc_zeroed, memory_of
from ..runtime.arithmetic cimport round_up
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_BATCH, KM_INT16_RADIUS, km_batch, km_int16_block_size
from .centering cimport Centering
from .float32_screen cimport Float32Scratch, store_estimates
from .screen cimport SweepPlan

cdef enum:
    ROWS_PER_DOUBT = 8  # a block goes back to float32 for good once more than one row in this many is left in doubt
    CENTERS_PER_TASK = 64

cdef enum CopyState:
    NOT_COPIED
    COPIED
    TOO_COARSE

cdef extern from *:
    const double ROUNDER "0x1.8p52"  # adding and subtracting this rounds a float64 to an integer
    const double MIN_SPACING "1e-9"  # of the grid, in packed units, where a typical row has a length of about 1


@cython.no_gc
cdef class Int16Screen(FastScreen):
    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Int16Screen))
        cdef int64_t k = self.centers.k
        self.stride = round_up(self.rows.d, 2)
        self.pitch, self.packed.k = km_int16_block_size(plan.block_size * self.stride), k
        self.packed.values = <float*>alloc_zeroed(memory, round_up(k, self.context.kernels.step) * (self.stride // 2 + 1),
                                                  sizeof(int32_t))
        self.clipped, self.states = <char*>alloc_zeroed(memory, k, 1), <char*>alloc_zeroed(memory, plan.blocks, 1)
        if grid_spacing(centering) > 0:
            self.codes = <int16_t*>alloc_optional(memory, plan.blocks * self.pitch, sizeof(int16_t))
        return self.codes != NULL

    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil:
        self.centering, self.packed.spacing = centering, grid_spacing(centering)
        # Rounding moves a row and a center by up to half a spacing in each column, so by sqrt(d) spacings together. The
        # float32 arithmetic before it adds under 0.02 spacings for each, which the 0.1 covers.
        self.packed.error = (sqrt(self.rows.d) + 0.1) * self.packed.spacing
        if self.packed.spacing > 0:
            self.context.parallel_for(pack_task, <void*>self, round_up(self.centers.k, self.context.kernels.step),
                                      CENTERS_PER_TASK, 3.0 * self.centers.k * self.rows.d)
        return self.fallback.prepare(centering, new_sweep)

    cdef bint assign(self, Block* block) noexcept nogil:
        cdef Float32Scratch* scratch = &self.fallback.scratch[block.thread]
        cdef int32_t* active = NULL
        cdef Estimates found
        cdef int done = 0, doubts = 0, count, size
        if not self.has_copy(block):
            return self.fallback.assign(block)
        count = self.fallback.filter(block, &active)
        while done < count:
            size = min(<int>KM_BATCH, count - done)
            self.estimate(block, active, done, size, &found)
            doubts += store_estimates(self.context, block, active, done, size, &found, scratch.doubtful + doubts)
            done += size
        if <int64_t>doubts * ROWS_PER_DOUBT > block.count:
            self.states[block.index] = TOO_COARSE
        # float32 decides most of the doubts, and gives a margin to the rows that lie beyond the grid.
        memcpy(scratch.active, scratch.doubtful, doubts * sizeof(int32_t))
        self.fallback.settle(block, self.fallback.screen_rows(block, scratch.active, doubts))
        return True

    cdef bint has_copy(self, const Block* block) noexcept nogil:
        """Whether a block has an int16 copy that is worth screening. The first call makes that copy."""
        cdef km_batch* batch
        cdef int done = 0
        if self.packed.spacing == 0:
            return False
        if self.states[block.index] == NOT_COPIED:
            while done < block.count:
                batch = fetch(self.context, block.rows, block.thread, block.start + done, NULL, block.count - done)
                self.context.kernels.int16_quantize(batch, &self.centering.packing, self.packed.spacing,
                                                    self.codes + block.index * self.pitch + done * self.stride)
                done += batch.count
            self.states[block.index] = COPIED
        return self.states[block.index] == COPIED

    cdef void estimate(self, const Block* block, const int32_t* active, int64_t first, int count,
                       Estimates* found) noexcept nogil:
        """Screens `count` of a block's active rows (NULL: all), from the `first` on."""
        cdef const int16_t* codes = self.codes + block.index * self.pitch + (first * self.stride if active == NULL else 0)
        cdef const char* row[KM_BATCH]
        cdef km_batch batch = km_batch(row=&row[0], inverse_norm=NULL, count=count, float64=False, d=self.stride // 2,
                                       scattered=active != NULL, sparse=NULL)
        cdef int i
        self.context.kernels.locate_rows(row, <const char*>codes, self.stride * sizeof(int16_t),
                                         active + first if active else NULL, count)
        self.context.kernels.int16_nearest(&batch, &self.centering.packing, &self.packed,
                                           self.fallback.scratch[block.thread].tile, found.label, found.upper, found.lower)
        if memchr(self.clipped, True, self.centers.k) != NULL:
            for i in range(count):
                if self.clipped[found.label[i]]:
                    found.upper[i] = INFINITY


cdef inline double grid_spacing(const Centering* centering) noexcept nogil:
    """The packed length of a code of 1, such that the grid just holds the rows. It is 0 if no grid suits them."""
    cdef double spacing = centering.radius * centering.factor / KM_INT16_RADIUS
    return spacing if MIN_SPACING < spacing < 1 else 0


cdef void pack_task(Context context, void* screen, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int64_t c
    for c in range(start, end):
        pack_center(<Int16Screen>screen, c)


cdef inline void pack_center(Int16Screen screen, int64_t c) noexcept nogil:
    """Writes a center's codes, in the layout of km_packed_centers.

    A center beyond the grid is pulled in to its edge. That brings it nearer to every row on the grid, so it still gives a
    lower bound. `estimate` withdraws the upper bound.
    """
    cdef int64_t d = screen.rows.d, step = screen.context.kernels.step, norm = 0, code, j
    cdef int32_t* out = <int32_t*>screen.packed.values + (c & -step) * (screen.stride // 2 + 1) + (c & (step - 1))
    cdef const double* origin = screen.centering.packing.origin
    cdef const double* factor = screen.centering.packing.factor
    cdef double length = 0, shrink
    if c >= screen.centers.k:  # padding, which is never the nearest
        out[0] = INT32_MAX
        return
    cdef const double* value = center_at(screen.centers, c)
    for j in range(d):
        length += ((value[j] - origin[j]) * factor[j]) * ((value[j] - origin[j]) * factor[j])
    length = sqrt(length) / screen.packed.spacing
    screen.clipped[c] = not length < KM_INT16_RADIUS
    shrink = (KM_INT16_RADIUS / length if screen.clipped[c] else 1) / screen.packed.spacing
    for j in range(d):
        code = <int64_t>((value[j] - origin[j]) * factor[j] * shrink + ROUNDER - ROUNDER) if isfinite(length) else 0
        (<int16_t*>(out + ((j >> 1) + 1) * step))[j & 1] = -code
        norm += code * code
    out[0] = norm // 2
