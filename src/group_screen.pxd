cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t

from .block cimport Block
from .centers cimport Centers
from .frame cimport Frame
from .kernels cimport km_pairs, km_quantum
from .panels cimport Panels
from .rows cimport Rows


cdef struct GroupScratch:
    float* least  # each row's least lower bound
    int32_t* lead  # the group that each row meets first
    int32_t* active
    int32_t* listed
    int32_t* ends  # of each group's part of `listed`
    int32_t* votes  # each row's number of candidates
    float* estimates
    km_pairs pairs
    double* best  # the raw distance to each contested row's choice
    double* raw  # of each pair


@cython.final
@cython.no_gc
cdef class GroupScreen:
    cdef Rows rows
    cdef Centers centers
    cdef Panels panels
    cdef const Frame* frame
    cdef int block_size
    cdef int64_t pitch  # between a block's bounds for one group and the next
    cdef bint keep  # codes and bounds stay for the next sweep; otherwise each thread has room for one block
    cdef int8_t* codes
    cdef km_quantum* quanta
    cdef float* lower
    cdef int64_t blocks
    cdef char* quantized  # for each block
    cdef GroupScratch* scratch

    cdef int allocate(self, const Frame* frame, int block_size, int64_t kept_rows) except -1 nogil
    cdef void drop_codes(self) noexcept nogil
    cdef int assign(self, Block* block, int32_t* doubtful) noexcept nogil
    cdef void forget(self, int64_t row, int32_t label) noexcept nogil
