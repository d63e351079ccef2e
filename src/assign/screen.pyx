"""The interface of the screens that label blocks of rows. screen_choice.pyx chooses one, and assigner.pyx drives it.

A screen estimates distances cheaply, with a proven error bound. It has the referee decide whatever that leaves in doubt,
so every screen gives the same labels. The float32 screen can label any block. A "fast" screen (int16, int8 or k-d tree)
suits only some shapes, and is tried before it.
"""

cimport cython

from ..runtime.arithmetic cimport clamp, round_up
from ..runtime.kernels cimport KM_TILE
from ..runtime.tuning cimport CYCLES_PER_TASK, MAX_TASK_CYCLES

cdef enum:
    MIN_BLOCK = 512  # rows; a filter leaves few of them, and those should still fill some tiles
    MAX_BLOCK = 8192  # rows; their labels, bounds and lists then take about 200 kB
    MIN_CACHED_BLOCK = 128  # the fewest rows in a block that is sized to fit a cache
    STRIDED_VALUES = 32768  # this many values of a column-major input stay in the second-level cache
    TASKS_PER_THREAD = 4  # each thread gets at least this many blocks, so that the threads finish together


@cython.no_gc
cdef class Screen:
    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil:
        """Packs the centers, before the blocks of a region are labelled. `new_sweep` is set for the first region."""

    cdef bint accepts(self, int64_t block, bint fresh) noexcept nogil:
        """Whether this screen will try the block with this number. If it will not, the float32 screen labels the block."""
        return True

    cdef bint assign(self, Block* block) noexcept nogil:
        """Labels a block and returns True. A fast screen may give up instead: it changes no label, and returns False."""

    cdef void forget(self, int64_t place, int32_t label, float* bounds) noexcept nogil:
        """Voids the bounds of a row that the caller is about to take from center `label`."""
        bounds[place] = 0

    cdef int64_t limit_block_size(self, const SweepPlan* plan, int64_t size, double speedup) noexcept nogil:
        """Lowers a block size as far as the input's layout, Ctrl-C and the threads require.

        With a `size` of 0, it starts from the size that suits the float32 screen. `speedup` is over that screen.
        """
        cdef double cycles = sweep_cycles(self.rows.longest, self.centers.k)
        size = size or clamp(<int64_t>(CYCLES_PER_TASK / cycles), MIN_BLOCK, MAX_BLOCK)
        # In a column-major input neighboring rows share cache lines, which should last until the block is done.
        if not self.rows.in_place and self.rows.column_stride > <int64_t>sizeof(double):
            size = min(size, max(<int64_t>MIN_CACHED_BLOCK, STRIDED_VALUES // self.rows.longest))
        size = min(size, <int64_t>(MAX_TASK_CYCLES * speedup / cycles) + 1)
        size = min(size, ceil_div(plan.max_rows, TASKS_PER_THREAD * self.context.threads if self.context.threads > 1 else 1))
        return round_up(size, min(<int>KM_TILE, self.rows.batch_rows))
