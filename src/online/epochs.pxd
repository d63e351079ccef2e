from libc.stdint cimport int32_t, int64_t

from ..lloyd.sweep cimport Sweep
from .online cimport Online


cdef struct Epochs:
    int64_t max_epochs
    bint shuffle
    double* counts  # gets each center's running weight
    double* lengths  # gets the length of each center's running mean
    int64_t done  # the passes made


cdef int run_epochs(Online online, Sweep sweep, Epochs* epochs, object listener, int32_t* labels) except -1 nogil
