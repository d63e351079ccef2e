from libc.stdint cimport int64_t

from .arena cimport Memory
from .line cimport Line
from .run cimport Run


# Some values, as their weight, their mean and their squared distances from it.
cdef struct Piece:
    double weight
    double anchor, offset  # the mean is one of the values plus this, which keeps its digits wherever the values lie
    double cost


cdef struct Segments:
    Line line
    bint median  # costs are distances from the median, not squared ones from the mean
    Piece* tree  # node i joins nodes 2i and 2i + 1; the leaves start at `leaves`
    int64_t leaves
    double* passed  # the weight before each value
    double* lost  # what rounding has taken from that


cdef int index_segments(Segments* segments, Run run, Memory* memory) except -1 nogil
cdef Piece piece_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil
cdef double cost_between(const Segments* segments, int64_t start, int64_t end) noexcept nogil
cdef double middle_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil


cdef inline Piece join(Piece a, Piece b) noexcept nogil:
    """Chan's update. It only adds costs, so nothing cancels, as it would between prefix sums."""
    if b.weight > a.weight:
        a, b = b, a
    if b.weight == 0:
        return a
    cdef double apart = (b.anchor - a.anchor) + (b.offset - a.offset), share = b.weight / (a.weight + b.weight)
    return Piece(a.weight + b.weight, a.anchor, a.offset + apart * share,
                 a.cost + (b.cost + apart * apart * (share * a.weight)))


cdef inline double weight_between(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    return (segments.passed[end] - segments.passed[start]) + (segments.lost[end] - segments.lost[start])
