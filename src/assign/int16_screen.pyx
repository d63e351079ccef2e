"""The int16 screen: rows and centers on one grid, which halves the float32 screen's products and the memory that it reads.

A point's codes are its coordinates on the grid. This screen shares the float32 screen's filter and margins.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from ..data.reader cimport fetch
from ..runtime.arena cimport Memory, alloc_optional, alloc_zeroed, memory_of
from ..runtime.arithmetic cimport round_up
from ..runtime.kernels cimport KM_BATCH, km_batch, km_int16_block_size
from .centering cimport Centering
from .float32_screen cimport Float32Scratch, store_estimates
from .int16_centers cimport allocate_int16_centers, grid_spacing, pack_int16_centers
from .screen cimport FIT, SweepPlan

cdef enum:
    ROWS_PER_DOUBT = 8  # a block goes back to float32 for good once more than one row in this many is left in doubt

cdef enum CopyState:
    NOT_COPIED
    COPIED
    TOO_COARSE


@cython.no_gc
cdef class Int16Screen(FastScreen):
    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Int16Screen))
        self.stride = round_up(self.rows.d, 2)
        self.pitch, self.keeps_blocks = km_int16_block_size(plan.block_size * self.stride), plan.purpose == FIT
        self.states = <char*>alloc_zeroed(memory, plan.blocks, 1)
        allocate_int16_centers(self.centers, &self.grid, memory)
        if grid_spacing(centering) > 0:
            self.codes = <int16_t*>alloc_optional(memory, plan.blocks if self.keeps_blocks else self.context.threads,
                                                  self.pitch * sizeof(int16_t))
        return self.codes != NULL

    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil:
        self.centering = centering
        pack_int16_centers(self.centers, centering, &self.grid)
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
        """Whether a block has an int16 copy that is worth screening. It makes that copy, unless it has kept one."""
        cdef km_batch* batch
        cdef int done = 0
        if self.grid.packed.spacing == 0:
            return False
        if self.states[block.index] == NOT_COPIED or (self.states[block.index] == COPIED and not self.keeps_blocks):
            while done < block.count:
                batch = fetch(self.context, block.rows, block.thread, block.start + done, NULL, block.count - done)
                self.context.kernels.int16_quantize(batch, &self.centering.packing, self.grid.packed.spacing,
                                                    codes_of(self, block) + done * self.stride)
                done += batch.count
            self.states[block.index] = COPIED
        return self.states[block.index] == COPIED

    cdef void estimate(self, const Block* block, const int32_t* active, int64_t first, int count,
                       Estimates* found) noexcept nogil:
        """Screens `count` of a block's active rows (NULL: all), from the `first` on."""
        cdef const int16_t* codes = codes_of(self, block) + (first * self.stride if active == NULL else 0)
        cdef const char* row[KM_BATCH]
        cdef km_batch batch = km_batch(row=&row[0], inverse_norm=NULL, count=count, float64=False, d=self.stride // 2,
                                       scattered=active != NULL, sparse=NULL)
        cdef int i
        self.context.kernels.locate_rows(row, <const char*>codes, self.stride * sizeof(int16_t),
                                         active + first if active else NULL, count)
        self.context.kernels.int16_nearest(&batch, &self.centering.packing, &self.grid.packed,
                                           self.fallback.scratch[block.thread].tile, found.label, found.upper, found.lower)
        if self.grid.any_clipped:
            for i in range(count):
                if self.grid.clipped[found.label[i]]:
                    found.upper[i] = INFINITY


cdef inline int16_t* codes_of(Int16Screen screen, const Block* block) noexcept nogil:
    return screen.codes + (block.index if screen.keeps_blocks else block.thread) * screen.pitch
