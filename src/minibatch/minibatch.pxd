from libc.stdint cimport int32_t, int64_t

from ..data.rows cimport Rows
from ..lloyd.sweep cimport Sweep
from .size_prices cimport SizeBand


# What an effort allows the mini-batch search. ckmeans/_effort.py has the values and their meanings.
cdef struct BatchEffort:
    int64_t rows_per_center
    double passes
    int max_batches
    double list_factor
    double exact_products


# What the search has found out about its clusters, in the units of the inertia.
cdef struct Findings:
    bint placed  # False if the search has given up; the centers are then still to be found
    bint priced  # the centers and their prices give sizes near the limits
    bint sampled  # some rows of positive weight were left out
    bint thin  # the rows have few true dimensions
    bint cancelled  # by the listener
    double apart  # the share of the clusters that stand well apart from their neighbors
    double cheapest  # the least that the loss of a center would cost
    double farthest  # the highest cost of a row, leaving out rows that their codes cannot place


cdef bint suits_batches(const Rows* rows, int64_t k) noexcept nogil
cdef int search_by_batches(Sweep sweep, BatchEffort effort, object listener, int32_t* labels, SizeBand band, double* prices,
                           Findings* findings) except -1 nogil
