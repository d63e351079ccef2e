from libc.stdint cimport int32_t

from .mergers cimport Mergers


cdef int move_far_rows(Mergers mergers, const int32_t* labels, double least_cost, double least_excess) except -1 nogil
