from libc.stdint cimport int64_t

from .rows cimport Rows


cdef Rows sample_for(Rows rows, int64_t size)
cdef double draw_sample(Rows sample, Rows rows) except -1 nogil
