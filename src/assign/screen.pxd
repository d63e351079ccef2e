from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.arithmetic cimport ceil_div
from ..runtime.context cimport Context
from .centering cimport Centering


cdef enum Purpose:
    ONE_SWEEP  # no bounds are kept
    FIT  # many sweeps of all rows
    MINI_BATCHES  # a sweep of each of some runs of rows; the last run may be swept again
    SEQUENTIAL  # the same, and each row's margin is read between the sweeps


# The sweeps that a screen must serve. The rows have "places", which are cut into blocks. A row's place is its number, counted
# from the first row of the sweep. But if the rows are sorted by region, each region starts a new block.
cdef struct SweepPlan:
    Purpose purpose
    int64_t max_rows  # in one sweep
    int64_t expected_sweeps  # of the same rows
    int regions
    bint sorted
    # The screen that serves the sweeps sets the rest.
    int block_size
    int64_t places, blocks
    bint no_row_bounds


# Consecutive places that one thread labels in one task.
cdef struct Block:
    const Rows* rows  # in the order of the places
    int64_t start  # the first of those rows
    int count
    int64_t index
    int thread
    bint fresh  # this screen has no bounds from the last sweep
    bint nonfinite  # gets set if the distance from some row to its nearest center is not finite
    int32_t* labels
    float* bound  # one for each row, which the screen may keep from sweep to sweep


cdef class Screen:
    cdef Context context
    cdef Centers centers
    cdef const Rows* rows  # for their shape and metric; the values come with each block
    cdef const Centering* centering  # of the region that is being swept

    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil
    cdef void restart(self) noexcept nogil
    cdef void regroup(self) noexcept nogil
    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil
    cdef bint accepts(self, int64_t block, bint fresh) noexcept nogil
    cdef bint assign(self, Block* block) noexcept nogil
    cdef void forget(self, int64_t place, int32_t label, float* bounds) noexcept nogil
    cdef int64_t limit_block_size(self, const SweepPlan* plan, int64_t size) noexcept nogil


cdef inline double sweep_cycles(int64_t d, int64_t k) noexcept nogil:
    """About what it costs to label one row in float32: reading and packing it, and a product with every center."""
    return 8 + d + k * (d + 4) / 24.0


cdef inline void set_block_size(SweepPlan* plan, int64_t size) noexcept nogil:
    plan.block_size, plan.places = size, plan.max_rows + (plan.regions * size if plan.sorted else 0)
    plan.blocks = ceil_div(plan.places, size)
