from libc.stdint cimport int64_t

from .arena cimport Memory
from .kernels cimport km_digits, km_sums
from .rows cimport Rows


# Exact sums for k clusters, which any thread may change through its own entry of `views`.
cdef struct Sums:
    km_sums* views
    int copies
    int64_t size  # of one cluster's limbs
    int64_t k


# The exponents of two between which the digits of some values lie.
cdef struct Span:
    int top
    int bottom


cdef Span span_of(km_digits digits) noexcept nogil
cdef int allocate_sums(Sums* sums, Rows rows, int k, Span values, int target, Span factors,
                       Memory* memory) except -1 nogil
cdef int clear_sums(Sums* sums, Rows rows) except -1 nogil
cdef void gather_sums(Sums* sums, int64_t cluster) noexcept nogil
cdef double first_column(Sums* sums, int64_t cluster, double* low) noexcept nogil
