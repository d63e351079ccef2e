cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.arithmetic cimport ceil_div
from ..runtime.context cimport Context
from .centering cimport Centering


cdef enum Purpose:
    ONE_SWEEP  # all rows are swept once, or so seldom that no bounds are kept
    FIT  # all rows are swept many times
    MINI_BATCHES  # one run of rows after another is swept, and the last run may be swept again
    SEQUENTIAL  # like MINI_BATCHES, but the caller reads each row's margin between the sweeps


# The sweeps that a screen must serve. A row's "place" is its position in a sweep, and the places are cut into blocks.
# Usually the rows keep the order of the input. If they are sorted by region, each region starts a new block, which leaves
# some places unused.
cdef struct SweepPlan:
    Purpose purpose
    int64_t max_rows  # in one sweep
    int64_t expected_sweeps  # of the same rows
    int regions
    bint sorted  # the rows are sorted by region, and the zero rows come last
    # The assigner chooses a block size for the float32 screen. A fast screen may change it, and the fields below.
    int block_size
    int64_t places, blocks
    bint no_row_bounds  # the screen keeps what it knows for whole blocks, so `Block.bound` is NULL


# Consecutive places that one thread labels in one task.
cdef struct Block:
    const Rows* rows  # in the order of the places
    int64_t start  # the first of those rows
    int count
    int64_t index  # the block's number, counted over all regions
    int thread
    bint fresh  # this screen has no bounds from the last sweep
    bint nonfinite  # gets set if the distance from some row to its nearest center is not finite
    int32_t* labels
    float* bound  # for each row: its margin or, on the int8 screen, the upper bound on the distance to its center


@cython.no_gc
cdef class Screen:
    cdef Context context
    cdef Centers centers
    cdef const Rows* rows  # the rows of the centers. A sweep reads its values from `Block.rows` instead
    cdef const Centering* centering  # of the region that is being swept

    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil
    cdef bint accepts(self, int64_t block, bint fresh) noexcept nogil
    cdef bint assign(self, Block* block) noexcept nogil
    cdef void forget(self, int64_t place, int32_t label, float* bounds) noexcept nogil
    cdef int64_t limit_block_size(self, const SweepPlan* plan, int64_t size, double speedup) noexcept nogil


cdef inline double sweep_cycles(int64_t d, int64_t k) noexcept nogil:
    """Estimates the cycles to label one row in float32: to read and pack it, and to multiply it by every center."""
    return 8 + d + k * (d + 4) / 24.0


cdef inline void set_block_size(SweepPlan* plan, int64_t size) noexcept nogil:
    plan.block_size, plan.places = size, plan.max_rows + (plan.regions * size if plan.sorted else 0)
    plan.blocks = ceil_div(plan.places, size)
