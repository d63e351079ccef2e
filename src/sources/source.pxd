cimport cython
from libc.stdint cimport int64_t, uint64_t

from ..data.centers cimport Centers
from ..data.column_stats cimport ColumnStats
from ..data.dataset cimport Dataset
from ..data.metric cimport Metric
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context


@cython.no_gc
cdef class Source:
    cdef Dataset resident  # the rows that are in memory
    cdef int64_t n_rows  # of the whole input
    cdef bint by_range  # columns are divided by their ranges, and not by their deviations
    cdef bint needs_variance
    cdef bint described  # the divisors and the mean variance have been found
    cdef object scale  # the array of the columns' divisors, or None
    cdef double* divisors  # the values of that array, or NULL
    cdef double mean_variance

    cdef int set_up(self, X, names, weights, Metric metric, standardize, bint needs_variance, uint64_t seed) except -1
    cdef int set_scaling(self, int64_t d, standardize, bint needs_variance) except -1
    cdef Sweep final_sweep(self, Context context, Centers centers)
    cdef object all_labels(self, object resident_labels, object centers)
    cdef int prepare(self, Context context) except -1 nogil
    cdef void describe(self, const ColumnStats* columns, int64_t d, bint float32) noexcept nogil
