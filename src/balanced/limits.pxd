from libc.stdint cimport int32_t, int64_t

from ..runtime.context cimport Context


cdef struct Limits:
    const int64_t* least  # the smallest size of each cluster
    const int64_t* most


cdef int64_t misfit(Limits limits, const int64_t* sizes, int k) noexcept nogil
cdef int force_limits(Context context, Limits limits, int32_t* labels, int64_t n, int k) except -1 nogil
cdef void count_sizes(const int32_t* labels, int64_t n, int64_t* sizes, int k) noexcept nogil
