cimport cython
from libc.stdint cimport int32_t, int64_t

from .centers cimport Centers
from .lloyd cimport Lloyd
from .metric cimport Metric
from .online cimport Online
from .rounds cimport Effort
from .rows cimport Rows
from .run cimport Run
from .search cimport Search
from .seeding cimport Seeder


@cython.final
@cython.no_gc
cdef class Settings:
    cdef readonly int k
    cdef Metric metric
    cdef str metric_name
    cdef bint standardize, by_range
    cdef int64_t max_iter
    cdef object n_threads
    cdef public int n_init
    cdef public double tol  # in scikit-learn's meaning
    cdef public bint auto_tol
    cdef public Effort effort
    cdef public int64_t batch_size  # of an online fit; 0 for Lloyd's algorithm
    cdef public double decay
    cdef public bint shuffle

    cdef void pace(self, Lloyd lloyd, int64_t rows, bint searched) noexcept


@cython.final
@cython.no_gc
cdef class Fit:
    cdef Settings settings
    cdef Run run
    cdef Rows rows
    cdef Centers centers
    cdef Seeder seeder  # either this
    cdef Search search  # or this is None
    cdef Lloyd lloyd
    cdef Online online  # None for a batch fit
    cdef int n_init
    cdef bint to_float32
    cdef readonly double cycles

    cdef dict arrays
    cdef void* best_centers
    cdef int32_t* best_labels
    cdef int64_t* best_sizes
    cdef double* best_weights
    cdef double* lengths
    cdef double* divisors
    cdef double inertia
    cdef int64_t n_iter
    cdef bint converged
    cdef readonly int empty

    cdef int compute(self) except -1 nogil
