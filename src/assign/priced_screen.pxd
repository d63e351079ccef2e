cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_MAX_CHOICES
from .float32_screen cimport Float32Screen

cdef enum:
    CHUNK_ROWS = 16384  # the choices of this many rows stay in the cache until they have been read


# A row's cheapest centers, cheapest first. They are followed by its present one if that is not among them.
cdef struct Choices:
    int count
    int32_t center[KM_MAX_CHOICES + 1]
    double raw[KM_MAX_CHOICES + 1]  # if there is only one choice, it may not have been measured
    double margin  # no other center's value is less than this above the first's


# What to choose for some rows.
cdef struct Wish:
    const Rows* rows
    int n  # at most this many centers for each,
    double reach  # and only those whose value is less than this above the cheapest
    const int32_t* labels  # the rows' present centers, or -1; NULL if no row has one


@cython.final
cdef class PricedScreen:
    cdef Context context
    cdef Float32Screen float32
    cdef const double* prices
    cdef float* packed_prices  # a lower bound for each center, and then an upper bound
    cdef bint nonfinite  # some row has had no finite value

    cdef int allocate(self) except -1 nogil
    cdef int pack_centers(self) except -1 nogil
    cdef void set_prices(self, const double* prices) noexcept nogil
    cdef int choose(self, const Wish* wish, int64_t start, const int32_t* picks, int64_t count,
                    Choices* out) except -1 nogil


cdef PricedScreen new_priced_screen(Context context, Centers centers)
cdef double priced_weight(const Rows* rows, int64_t row) noexcept nogil
