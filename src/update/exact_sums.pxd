from libc.stdint cimport int64_t

from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_sums, km_value_range


# Exact sums for k clusters. Any thread may change them, through its own entry of `views`.
cdef struct ExactSums:
    km_sums* views
    int copies  # the number of copies of the limbs: one for each thread, or 1 if the threads share them
    int64_t size  # the values in one cluster's limbs
    int64_t k


# Some values are all below 2^top in magnitude, and are all multiples of 2^bottom.
cdef struct Exponents:
    int top
    int bottom


cdef Exponents exponents_of(km_value_range values) noexcept nogil
cdef int allocate_sums(Context context, ExactSums* sums, int k, const Rows* rows, int64_t d, Exponents values, int target,
                       Exponents weights, Memory* memory) except -1 nogil
cdef int clear_sums(Context context, ExactSums* sums) except -1 nogil
cdef void gather_sums(ExactSums* sums, int64_t cluster) noexcept nogil
cdef double sum_of_first_column(ExactSums* sums, int64_t cluster, double* low) noexcept nogil
