cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from .arena cimport Memory
from .centers cimport Centers
from .distance cimport Costs
from .lloyd cimport Lloyd, Pace
from .plusplus cimport PlusPlus
from .swaps cimport Swapper
from .tuning cimport LUMPY_CENTERS, LUMPY_ROW


# ckmeans/_effort.py has the values and their meanings.
cdef struct Effort:
    int64_t least_per_center
    int64_t most_per_center
    int64_t most_rows
    double rounds
    double small_rounds
    double free_gain
    int64_t final_rounds
    int64_t patience
    int64_t rival_centers
    int rival_starts
    double hartigan_work
    double sampling_error
    int64_t summary_rounds
    Pace descent
    Pace shake
    Pace limited
    Pace finish


@cython.final
@cython.no_gc
cdef class Rounds:
    cdef Effort effort
    cdef Lloyd lloyd
    cdef Centers centers
    cdef Swapper swapper
    cdef PlusPlus plusplus  # a second start, or None
    cdef object listener
    cdef double share  # the weight that a row stands for
    cdef bint true_weights  # far rows weigh what they do in the input, which is not so in a uniform sample
    cdef bint is_summary  # the rows are those of summary.pyx
    cdef Costs costs  # after the last descent, if that beat the best
    cdef Costs best  # those of the centers that the swapper has kept
    cdef bint priced  # the mergers are those of the kept centers
    cdef double cheapest  # what the cheapest merger cost when they were last priced
    cdef int64_t reports
    cdef bint called_off

    cdef int32_t* allocate(self, int k, Memory* memory) except NULL nogil
    cdef int begin(self, int32_t* labels) except -1 nogil
    cdef int seed(self, int32_t* labels) except -1 nogil
    cdef int improve(self, int64_t rounds, int most) except -1 nogil
    cdef double try_centers(self) except -1 nogil
    cdef int serve_far_rows(self) except -1 nogil
    cdef void keep(self, Costs costs) noexcept nogil
    cdef int price_mergers(self) except -1 nogil
    cdef int polish(self, bint settle) except -1 nogil


cdef Rounds rounds_for(Lloyd lloyd, int k, Effort effort, bint true_weights)


cdef inline bint is_lumpy(Costs costs, int k) noexcept nogil:
    """Whether one row costs so much that single rows decide where centers belong."""
    return costs.worst * min(k, LUMPY_CENTERS) > LUMPY_ROW * costs.inertia


cdef inline bint has_heavy_tail(Costs costs, double share, Effort effort) noexcept nogil:
    """Whether the inertia of a uniform sample, each row of which stands for this weight, varies too much to go by."""
    return sqrt(share) * sqrt(costs.farthest) * sqrt(costs.squares) > effort.sampling_error * costs.inertia
