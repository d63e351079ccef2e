cimport cython
from libc.stdint cimport int64_t

from ..data.metric cimport Metric
from ..lloyd.lloyd cimport LloydSettings
from ..search.effort cimport Effort


@cython.final
cdef class Settings:
    cdef readonly int k
    cdef readonly str metric
    cdef readonly object standardize
    cdef readonly object n_threads
    cdef Metric rules  # what the name in `metric` stands for
    cdef int64_t max_iter
    cdef public int n_init
    cdef public double tol  # in scikit-learn's meaning; 0 under tol="auto"
    cdef public bint auto_tol
    cdef public Effort effort
    cdef public int64_t batch_size  # of an online fit; 0 for Lloyd's algorithm
    cdef public double decay
    cdef public bint shuffle

    cdef LloydSettings for_lloyd(self, int64_t n_rows, bint searched, bint final, bint to_float32) noexcept
    cdef int64_t expected_sweeps(self, LloydSettings lloyd, bint searched) noexcept
