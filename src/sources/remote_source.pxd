from libc.stdint cimport uint64_t

from ..data.centers cimport Centers
from ..data.metric cimport Metric
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context
from .source cimport Source


cdef class RemoteSource(Source):
    cdef object remote

    cdef int set_up(self, X, names, weights, Metric metric, standardize, bint needs_variance, uint64_t seed) except -1
    cdef Sweep final_sweep(self, Context context, Centers centers)
    cdef object all_labels(self, object resident_labels, object centers)
