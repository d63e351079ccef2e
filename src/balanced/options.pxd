from libc.stdint cimport int32_t, int64_t

from ..assign.priced_screen cimport Choices, PricedScreen
from ..data.rows cimport Rows
from ..runtime.arena cimport Pool
from ..runtime.heap cimport Entry
from .limits cimport Limits

cdef enum:
    CHOICES = 4  # a row gets up to this many options at a time


# A center that a row may be moved to. A row that has any options has one for its present center too.
cdef struct Option:
    double raw
    Option* next
    int32_t center


# The rows that one placement brings to a center.
cdef struct Arrivals:
    int64_t admitted
    Entry* waiting  # a heap, keyed by what each would gain
    int64_t n_waiting


# Where all rows are, and their options.
cdef struct Placement:
    const Rows* rows
    int k
    int32_t* labels
    int64_t* sizes
    Option** options  # a list for each row
    double* margins  # for each row: no center outside its options has a value less than this above its present one
    double reach  # a center becomes an option if its value is less than this above the cheapest
    int64_t n_border  # the rows that have had more than one choice
    int64_t moved  # by the present placement
    Arrivals* arrivals  # for each center
    int64_t max_arrivals
    double typical_price  # the mean of their magnitudes
    Pool pool
    int32_t* picks  # some rows that are being placed,
    Choices* choices  # and their choices


cdef int add_choices(Placement* placement, int32_t row, const Choices* choices) except -1 nogil
cdef double raw_to(PricedScreen screen, const Placement* placement, int64_t row, int32_t center) noexcept nogil
cdef int offer_peers(PricedScreen screen, Placement* placement, int count) except -1 nogil
cdef int offer_sizes(PricedScreen screen, Placement* placement, Limits limits) except -1 nogil


cdef inline Option* find_option(const Placement* placement, int64_t row, int32_t center) noexcept nogil:
    cdef Option* option = placement.options[row]
    while option != NULL and option.center != center:
        option = option.next
    return option
