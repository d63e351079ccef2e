from libc.stdint cimport int32_t, int64_t

from ..lloyd.lloyd cimport Lloyd, Schedule


# How the iterations under size limits begin and end.
cdef struct LimitedStart:
    const double* prices  # from the mini-batch search, or NULL
    const Schedule* descent  # comes first, unless it is NULL
    int64_t iterations  # at most, for centers that are the means of labels near the limits; otherwise -1
    bint cancelled


cdef int run_within_limits(Lloyd lloyd, int32_t* labels, LimitedStart start) except -1 nogil
