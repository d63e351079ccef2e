from libc.stdint cimport int64_t

from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from .sorted_column cimport SortedColumn


# The weight and the mean of some values, and the sum of their squared distances from that mean.
cdef struct Moments:
    double weight
    double anchor, offset  # the mean is one of the values plus an offset, which keeps its digits even far from zero
    double cost


cdef struct Segments:
    SortedColumn column
    bint median  # costs are distances from the median, not squared ones from the mean
    Moments* tree  # a segment tree: node i merges nodes 2i and 2i + 1, and the leaves start at `leaves`
    int64_t leaves
    double* passed  # the total weight of the values before each one
    double* lost  # the rounding error of that total


cdef int index_segments(Segments* segments, Context context, Memory* memory) except -1 nogil
cdef Moments moments_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil
cdef double segment_cost(const Segments* segments, int64_t start, int64_t end) noexcept nogil
cdef double segment_center(const Segments* segments, int64_t start, int64_t end) noexcept nogil


cdef inline Moments merge_moments(Moments a, Moments b) noexcept nogil:
    """Chan's update. It only adds costs, so it avoids the cancellation that differences of prefix sums suffer."""
    if b.weight > a.weight:
        a, b = b, a
    if b.weight == 0:
        return a
    cdef double apart = (b.anchor - a.anchor) + (b.offset - a.offset), share = b.weight / (a.weight + b.weight)
    return Moments(a.weight + b.weight, a.anchor, a.offset + apart * share,
                   a.cost + (b.cost + apart * apart * (share * a.weight)))


cdef inline Moments moments_between(const Segments* segments, int64_t a, int64_t b) noexcept nogil:
    """The moments of the values between two positions, in either order."""
    return moments_of(segments, min(a, b), max(a, b))


cdef inline double segment_weight(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    return (segments.passed[end] - segments.passed[start]) + (segments.lost[end] - segments.lost[start])
