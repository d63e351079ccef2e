from libc.stdint cimport int32_t

from .lloyd cimport Lloyd
from .online cimport Online


cdef int run_passes(Online online, Lloyd lloyd, bint shuffle, int32_t* labels) except -1 nogil
