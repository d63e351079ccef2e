from libc.stdint cimport int16_t, int32_t, int64_t

from .float32_screen cimport Estimates, FastScreen
from .int16_centers cimport Int16Centers
from .screen cimport Block


cdef class Int16Screen(FastScreen):
    cdef Int16Centers grid
    cdef bint keeps_blocks  # the codes stay for the next sweep; otherwise each thread has room for one block
    cdef int16_t* codes
    cdef int64_t stride, pitch  # the codes in a row, and in a block
    cdef char* states  # a CopyState for each block

    cdef bint has_copy(self, const Block* block) noexcept nogil
    cdef void estimate(self, const Block* block, const int32_t* active, int64_t first, int count,
                       Estimates* found) noexcept nogil
