from libc.stdint cimport int32_t, int64_t

from ..lloyd.sweep cimport Sweep
from .online cimport Online


cdef struct Epochs:
    int64_t max_epochs
    bint shuffle
    double* counts  # gets each center's running weight
    double* lengths  # and the length of its running mean
    int64_t done


cdef int run_epochs(Online online, Sweep sweep, Epochs* epochs, object listener, int32_t* labels) except -1 nogil
