from libc.stdint cimport int16_t, int32_t, int64_t

from ..runtime.kernels cimport km_packed_centers
from .float32_screen cimport Estimates, FastScreen
from .screen cimport Block


cdef class Int16Screen(FastScreen):
    cdef km_packed_centers packed  # its spacing is 0 if no grid suits the present region
    cdef char* clipped  # for each center, whether it lies beyond the grid and has been pulled in
    cdef int16_t* codes
    cdef int64_t stride, pitch  # the codes in a row, and in a block
    cdef char* states  # a CopyState for each block

    cdef bint has_copy(self, const Block* block) noexcept nogil
    cdef void estimate(self, const Block* block, const int32_t* active, int64_t first, int count,
                       Estimates* found) noexcept nogil
