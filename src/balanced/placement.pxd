from libc.stdint cimport int32_t, int64_t

from ..assign.priced_screen cimport Choices, PricedScreen
from ..data.rows cimport Rows
from ..runtime.arena cimport Memory, Pool
from ..runtime.heap cimport Entry


cdef struct Limits:
    const int64_t* least  # the smallest size of each cluster
    const int64_t* most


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


cdef struct Placement:
    const Rows* rows
    int k
    int32_t* labels
    int64_t* sizes
    Option** options  # a list for each row
    double* margins  # for each row: no center outside its options has a value less than this above its present one
    double reach  # a center becomes an option if its value is less than this above the cheapest
    int64_t n_border  # the rows that have options
    int64_t moved  # by the present placement
    Arrivals* arrivals  # for each center
    int64_t max_arrivals
    Pool pool
    int32_t* picks  # some rows that are being placed,
    Choices* choices  # and their choices


cdef int start_placement(PricedScreen screen, Placement* placement, const Rows* rows, int32_t* labels, double reach,
                         Memory* memory) except -1 nogil
cdef int64_t place_rows(PricedScreen screen, Placement* placement, bint first) except -1 nogil
cdef int offer_sizes(PricedScreen screen, Placement* placement, Limits limits) except -1 nogil


cdef inline Option* find_option(const Placement* placement, int64_t row, int32_t center) noexcept nogil:
    cdef Option* option = placement.options[row]
    while option != NULL and option.center != center:
        option = option.next
    return option
