"""The interface of the screens that label blocks of rows. screen_choice.pyx chooses one, and assigner.pyx drives it.

A screen estimates distances cheaply, with a proven error bound. It has the referee decide whatever that leaves in doubt,
so every screen gives the same labels.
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
    TASKS_PER_THREAD = 4  # at least, so that the threads finish together


@cython.no_gc
cdef class Screen:
    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil:
        """Sets the plan's block size, and takes memory. Returns False if the screen cannot serve these sweeps after all."""
        return False

    cdef void restart(self) noexcept nogil:
        """The centers are new, and so are the rows unless this is a fit. The next sweep is the first."""

    cdef void regroup(self) noexcept nogil:
        """A hint that the centers now lie near the places where they will stay."""

    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil:
        """Packs the centers, before the blocks of a region are labelled. `new_sweep` is set for the first region."""
        return 0

    cdef bint accepts(self, int64_t block, bint fresh) noexcept nogil:
        """Whether to try a block at all. If not, the float32 screen labels it."""
        return True

    cdef bint assign(self, Block* block) noexcept nogil:
        """Labels a block. It may return False instead and leave the labels as they are, for the float32 screen."""
        return False

    cdef void forget(self, int64_t place, int32_t label, float* bounds) noexcept nogil:
        """A row has been taken from center `label` by hand, so what is known about it no longer holds."""
        bounds[place] = 0

    cdef int64_t limit_block_size(self, const SweepPlan* plan, int64_t size) noexcept nogil:
        """Lowers a block size as far as the threads, Ctrl-C and the input's layout require. A `size` of 0 means the usual."""
        cdef double cycles = sweep_cycles(self.rows.longest, self.centers.k)
        size = size or clamp(<int64_t>(CYCLES_PER_TASK / cycles), MIN_BLOCK, MAX_BLOCK)
        if not self.rows.in_place and self.rows.column_stride > <int64_t>sizeof(double):  # neighboring rows share cache lines
            size = min(size, max(<int64_t>MIN_CACHED_BLOCK, STRIDED_VALUES // self.rows.longest))
        size = min(size, <int64_t>(MAX_TASK_CYCLES / cycles) + 1)
        size = min(size, ceil_div(plan.max_rows, TASKS_PER_THREAD * self.context.threads if self.context.threads > 1 else 1))
        return round_up(size, min(<int>KM_TILE, self.rows.batch_rows))
