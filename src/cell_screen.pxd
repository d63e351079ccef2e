cimport cython
from libc.stdint cimport int32_t, int64_t

from .block cimport Block
from .centers cimport Centers
from .frame cimport Frame
from .kernels cimport KM_CELL_COLUMNS, clamp, km_tree
from .tuning cimport CELL_SWEEPS


@cython.final
@cython.no_gc
cdef class CellScreen:
    cdef Centers centers
    cdef const Frame* frame
    cdef int block_size  # 0 if the screen is not in use
    cdef km_tree shape  # that of every tree, and the memory of the first
    cdef int64_t tree_bytes
    cdef char* grown  # for each block, if trees are kept; otherwise NULL, and each thread has room for one
    cdef float* lines  # the packed centers
    cdef int64_t pitch
    cdef float** scratch

    cdef int allocate(self, const Frame* frame, int64_t most_rows, int regions, int64_t sweeps) except -1 nogil
    cdef void refresh(self) noexcept nogil
    cdef int assign(self, const Block* block, int32_t* doubtful) noexcept nogil


cdef inline bint cells_pay(int64_t k, int64_t d, int64_t sweeps) noexcept nogil:
    """Each further column doubles the share of cells that lie on a border, and the centers that it takes to gain."""
    return d <= KM_CELL_COLUMNS and k >= clamp(CELL_SWEEPS // sweeps, 2, 16) << d
