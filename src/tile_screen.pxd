cimport cython
from libc.stdint cimport int32_t, int64_t

from .block cimport Block
from .centers cimport Centers
from .frame cimport Frame
from .kernels cimport km_batch, km_tiled
from .rows cimport Rows
from .words cimport Words


cdef struct TileScratch:
    float* tile
    int32_t* lists  # of each row's candidates
    double* raw
    int32_t* active
    int32_t* doubtful


@cython.final
@cython.no_gc
cdef class TileScreen:
    cdef Rows rows
    cdef Centers centers
    cdef const Frame* frame  # NULL if the rows are too long to screen
    cdef km_tiled tiled
    cdef Words words  # None where an int16 copy would not pay
    cdef float* shrink  # what each center's rows lose of their margin in this sweep
    cdef TileScratch* scratch

    cdef int allocate(self, const Frame* frame, int block_size, int64_t blocks, int n_nearest) except -1 nogil
    cdef int refresh(self) except -1 nogil
    cdef void assign(self, Block* block) noexcept nogil
    cdef void settle(self, Block* block, int count) noexcept nogil
    cdef int within(self, int thread, int64_t start, int32_t* picks, int count, const double* raw) noexcept nogil
    cdef void nearest(self, int thread, const km_batch* batch, int n, int32_t* labels, double* raw) noexcept nogil


cdef inline int tile_rows(Rows rows) noexcept nogil:
    return min(2 * rows.run.kernels.lanes, rows.capacity)


cdef inline double tile_cycles(int64_t d, int64_t k) noexcept nogil:
    """About what one row costs."""
    return 8 + d + k * (d + 4) / 24.0
