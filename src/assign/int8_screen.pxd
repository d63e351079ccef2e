from libc.stdint cimport int32_t, int64_t, int8_t

from ..runtime.grouping cimport Grouping
from ..runtime.kernels cimport km_code_info, km_pairs
from .centering cimport Centering
from .float32_screen cimport FastScreen
from .int8_centers cimport Int8Centers
from .screen cimport SweepPlan


cdef struct Int8Scratch:
    float* min_lower  # each row's smallest lower bound
    int32_t* active  # the rows that the filter has left
    int32_t* lead  # for each of those, the group that it is screened against first
    int32_t* listed  # the rows that are about to be screened against a group
    Grouping by_lead  # of the positions in `active`
    int32_t* votes  # each row's number of candidates
    float* estimates  # the kernels' scratch
    float* images  # of the block's rows
    float* columns  # scratch for making those
    km_pairs pairs
    double* raw  # of each pair
    double* best  # for each contested row, the raw distance to its best candidate so far


cdef class Int8Screen(FastScreen):
    cdef Int8Centers packed
    cdef SweepPlan plan
    cdef const Centering* main_centering
    cdef int64_t stride  # the codes in a row
    cdef int64_t pitch  # between a block's bounds for one group and for the next
    cdef bint keeps_blocks  # codes and bounds stay for the next sweep; otherwise each thread has room for one block
    cdef int8_t* codes
    cdef km_code_info* info
    cdef float* lower  # the lower bounds: for each block and group, one for each row
    cdef char* quantized  # for each block, whether it has kept its codes
    cdef int64_t* next_try  # for each block, the first sweep in which it may be tried
    cdef Int8Scratch* scratch
    cdef int64_t sweep  # counted from 0
    cdef int64_t grouping_sweep  # the sweep that puts nearby centers into the same groups
    cdef bint regrouped  # this is that sweep, so the old bounds are void
    cdef int64_t tried, failed  # how many blocks of the present region have been tried, and how many given up
