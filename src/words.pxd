cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t

from .block cimport Block
from .centers cimport Centers
from .frame cimport Frame
from .kernels cimport km_tiled


@cython.final
@cython.no_gc
cdef class Words:
    cdef Centers centers
    cdef const Frame* frame
    cdef km_tiled tiled
    cdef char* clipped  # for each center: too far out for int16
    cdef int16_t* codes  # NULL if the copy cannot be had
    cdef int64_t stride, pitch  # codes in a row, and in a block
    cdef char* states  # of each block

    cdef int allocate(self, const Frame* frame, int block_size, int64_t blocks) except -1 nogil
    cdef void set_grid(self) noexcept nogil
    cdef void pack_center(self, int64_t center) noexcept nogil
    cdef bint holds(self, const Block* block) noexcept nogil
    cdef void rank(self, const Block* block, const int32_t* active, int64_t first, int count, float* tile,
                   int32_t* label, float* upper, float* lower) noexcept nogil
    cdef void review(self, const Block* block, int64_t doubtful) noexcept nogil
