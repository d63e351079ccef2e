cimport cython
from libc.stdint cimport int32_t

from ..data.centers cimport Centers
from ..data.costs cimport Costs
from ..data.dataset cimport Dataset
from ..data.rows cimport Rows
from ..lloyd.lloyd cimport Lloyd
from ..minibatch.minibatch cimport Findings
from ..minibatch.size_prices cimport SizeBand
from ..runtime.context cimport Context
from .effort cimport Effort
from .local_search cimport LocalSearch


@cython.final
cdef class Search:
    cdef Context context
    cdef Effort effort
    cdef Lloyd lloyd  # on all resident rows
    cdef const Rows* rows
    cdef Centers centers
    cdef LocalSearch whole  # likewise
    cdef LocalSearch sampled  # on a uniform sample; None if there are too few rows for one to pay
    cdef LocalSearch resampled  # on a sample by cost, if the uniform one misleads; None if there is no uniform one
    cdef LocalSearch summary  # on the costliest rows, if there are outliers; None if that does not suit the shape
    cdef Lloyd doubled  # on all resident rows, with twice the centers; None if there will be no breaths
    cdef Dataset known  # the centers of a fit with a smaller k, or None
    cdef double threshold  # a cost far above that of any row in the last sample; infinite without a sample
    cdef double spare  # what the cheapest merger cost on that sample
    cdef bint converges  # False under size limits, where another Lloyd makes the last iterations
    cdef bint serves_far_rows  # False under size limits that let no cluster be a single row
    cdef bint suspect  # there are signs that the uniform sample has misled, so that is worth checking at once
    cdef bint uses_batches  # the shape suits the mini-batch search, so that is tried first
    cdef bint learns_prices  # there are size limits, which it follows by giving each center a price
    cdef SizeBand band  # those limits
    cdef Findings batched  # what it has found
    cdef bint solved  # exactly, for one column

    cdef bint is_cancelled(self) noexcept nogil


cdef Search new_search(Lloyd lloyd, Effort effort, object known, object limits)
cdef int start_sweeps(Search search, int32_t* labels, bint keeps_bounds) except -1 nogil
cdef int search_all_rows(Search search, int32_t* labels) except -1 nogil
cdef int converge(Search search, Costs* costs) except -1 nogil
cdef double count_rounds(Search search, LocalSearch local) noexcept nogil
cdef int explore(Search search, LocalSearch local, int32_t* labels) except -1 nogil
cdef int improve(Search search, LocalSearch local, double count) except -1 nogil
