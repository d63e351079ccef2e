cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.costs cimport Costs
from ..data.dataset cimport Dataset
from ..data.rows cimport Rows
from ..lloyd.lloyd cimport Lloyd
from ..lloyd.sweep cimport Sweep
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..seeding.kmeans_plusplus cimport KMeansPlusPlus
from .effort cimport Effort
from .search_tuning cimport LUMPY_CENTERS, LUMPY_ROW
from .split_merge cimport Swapper

cdef enum:
    KNOWN_OPTIMA = 32


# What the rows of a local search are.
cdef enum RowKind:
    TRUE_WEIGHTS  # all rows, or a sample by cost: far rows weigh what they do in the input
    UNIFORM_SAMPLE  # far rows are missing, or stand for many
    SUMMARY  # the costliest rows and the rest of each cluster, as summary.pyx makes them


@cython.final
cdef class LocalSearch:
    cdef Context context
    cdef Effort effort
    cdef RowKind kind
    cdef Lloyd lloyd
    cdef Sweep sweep
    cdef const Rows* rows
    cdef Centers centers
    cdef Dataset sample  # owns the rows, if they are a sample or a summary
    cdef Swapper swapper
    cdef KMeansPlusPlus plusplus  # a second start, or None
    cdef object listener
    cdef double share  # the weight that a row stands for
    cdef Costs costs  # after the last descent, if that beat the best
    cdef Costs best  # those of the centers that the swapper has kept
    cdef bint priced  # the mergers are those of the kept centers
    cdef double cheapest  # what the cheapest merger cost when they were last priced
    cdef double optima[KNOWN_OPTIMA]  # a hash table of the inertias at which descents have ended
    cdef int64_t hartigan_runs
    cdef double hartigan_gain  # the most that one of those has gained, as a share of the inertia
    cdef int64_t reports
    cdef bint cancelled

    cdef int32_t* allocate(self, Memory* memory) except NULL nogil
    cdef int begin(self, int32_t* labels) except -1 nogil
    cdef int seed(self, int32_t* labels) except -1 nogil
    cdef int improve(self, int64_t rounds, int max_swaps) except -1 nogil
    cdef double try_centers(self, int64_t iterations) except -1 nogil
    cdef int rescue(self, Costs costs, bint far_group) except -1 nogil
    cdef int has_far_rows(self, Costs costs) except -1 nogil
    cdef int serve_far_rows(self) except -1 nogil
    cdef void keep(self, Costs costs) noexcept nogil
    cdef int price_mergers(self) except -1 nogil
    cdef int polish(self, bint settle) except -1 nogil


cdef LocalSearch new_local_search(Lloyd lloyd, Effort effort, RowKind kind, object listener)
cdef LocalSearch new_sample_search(Sweep whole, int64_t size, Effort effort, RowKind kind, object listener)


cdef inline bint is_lumpy(Costs costs, int k) noexcept nogil:
    """Whether one row costs so much that single rows decide where centers belong."""
    return costs.worst * min(k, LUMPY_CENTERS) > LUMPY_ROW * costs.inertia


cdef inline bint has_heavy_tail(Costs costs, double share, Effort effort) noexcept nogil:
    """Whether the inertia of a uniform sample, each row of which stands for this weight, varies too much to go by."""
    return sqrt(share) * sqrt(costs.farthest) * sqrt(costs.squares) > effort.sampling_error * costs.inertia
