cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..lloyd.lloyd cimport Lloyd
from ..online.online cimport Online
from ..runtime.context cimport Context
from ..search.local_search cimport LocalSearch
from ..search.search cimport Search
from ..seeding.seeder cimport Seeder
from ..sources.source cimport Source
from .settings cimport Settings


@cython.final
cdef class Fit:
    cdef Context context
    cdef Settings settings
    cdef Source source
    cdef Centers centers
    cdef int n_init
    cdef readonly double cycles  # of one sweep over the resident rows
    cdef int32_t* labels  # of the present restart
    cdef object restart_labels  # the array that holds those, if there is more than one restart

    # The stages. A fit has a seeder or a search, and the others only where they apply.
    cdef Seeder seeder
    cdef Search search
    cdef Online online
    cdef Lloyd resident  # iterates over the rows in memory
    cdef Lloyd limited  # iterates over those rows within the size limits
    cdef bint renumbers  # the limits are unequal, so the clusters are first matched to them by size
    cdef Lloyd remote  # iterates over all rows, if the resident ones are only a sample
    cdef Seeder remote_start  # starts `remote` from the given centers, or from those of the best restart
    cdef LocalSearch remote_rescue  # gives centers to any far rows that the sample has missed

    # The best result so far. The pointers are into the arrays of `learned`.
    cdef dict learned
    cdef void* best_centers
    cdef int32_t* best_labels
    cdef int64_t* best_sizes
    cdef double* best_weights
    cdef double* best_prices
    cdef double* lengths
    cdef double inertia
    cdef int64_t n_iter
    cdef bint converged
    cdef readonly int n_empty

    cdef int compute(self) except -1 nogil
