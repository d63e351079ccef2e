cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t

from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_BATCH, km_batch, km_packed_centers, km_pricing
from .centering cimport Centering
from .int16_centers cimport Int16Centers
from .screen cimport Block, Screen, SweepPlan


# What a kernel estimates for a batch: each row's likely label, and bounds on the distances to that center and to the others.
cdef struct Estimates:
    int32_t label[KM_BATCH]
    float upper[KM_BATCH]
    float lower[KM_BATCH]


cdef struct Float32Scratch:
    float* tile  # the kernels' scratch
    int32_t* candidates  # a list for each row of a tile
    double* raw  # the referee's scratch
    int16_t* codes  # of a tile of rows, if candidates are listed in int16 first
    int64_t credit  # how far the tiles that int16 has served outweigh those that it has not
    int32_t* active  # the rows of a block that the filter has left
    int32_t* doubtful  # the rows of a block that a screen could not decide


cdef class Float32Screen(Screen):
    cdef km_packed_centers packed
    cdef Int16Centers grid  # has no values unless `add_int16` has been called
    cdef float* margin_loss  # what the rows of each center lose of their margin in this sweep
    cdef Float32Scratch* scratch  # for each thread

    cdef int reserve(self, const Centering* centering, int block_size, int n_nearest) except -1 nogil
    cdef int add_int16(self) except -1 nogil
    cdef void list_candidates(self, int thread, const km_batch* batch, const km_pricing* pricing, int n,
                              int* counts) noexcept nogil
    cdef int filter(self, Block* block, int32_t** active) noexcept nogil
    cdef int screen_rows(self, Block* block, const int32_t* active, int count) noexcept nogil
    cdef void settle(self, Block* block, int count) noexcept nogil
    cdef int keep_within(self, int thread, int64_t start, int32_t* picks, int count, const double* raw) noexcept nogil
    cdef void nearest(self, int thread, const km_batch* batch, int n, int32_t* labels, double* raw) noexcept nogil


# A screen that works on a smaller copy of the rows, and hands what it cannot decide to the float32 screen.
@cython.no_gc
cdef class FastScreen(Screen):
    cdef Float32Screen fallback
    cdef double region_gap  # the `gap` for `find_regions`; a screen with a larger error needs regions sooner

    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil
    cdef void restart(self) noexcept nogil
    cdef void regroup(self) noexcept nogil


cdef int store_estimates(Context context, Block* block, const int32_t* active, int64_t first, int64_t count,
                         const Estimates* found, int32_t* doubtful) noexcept nogil


cdef inline int tile_rows(Context context, const Rows* rows) noexcept nogil:
    """The most rows that `nearest` takes at a time."""
    return min(2 * context.kernels.lanes, rows.batch_rows)
