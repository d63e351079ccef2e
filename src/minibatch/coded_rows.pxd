from libc.stdint cimport int32_t, int64_t

from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_codes


# The rows that the search learns from, in random order, so that any run of them is a fair batch.
cdef struct CodedRows:
    int n
    double share  # the number of rows that each stands for
    km_codes codes
    float* weight  # the largest is 1
    int32_t* place  # the position of each drawn row's codes
    int64_t* drawn  # the rows of the input
    float* zero  # where the input's zero lies among the coded rows, if the metric normalizes; otherwise NULL
    double unit  # the length that 1 in the input has among the coded rows


cdef int allocate_codes(km_codes* codes, int64_t count, int64_t d, Memory* memory) except -1 nogil
cdef int encode_rows(Context context, const Rows* rows, int k, int64_t max_rows, CodedRows* coded,
                     Memory* memory) except -1 nogil


cdef inline double pair_cycles(const km_codes* codes) noexcept nogil:
    """About what it takes to compare a row with a center."""
    return 3 + codes.stride / 48.0
