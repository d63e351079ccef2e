"""What a run of sorted values, from `start` up to `end`, costs as one cluster."""

from .arena cimport Memory, take
from .kernels cimport add_carefully, ceil_div
from .run cimport heed

cdef enum:
    LEAF = 8  # values
    LEAVES_PER_TASK = 4096


cdef int index_segments(Segments* segments, Run run, Memory* memory) except -1 nogil:
    cdef int64_t count = segments.line.count, i
    cdef double total = 0, lost = 0
    segments.leaves = count // LEAF
    segments.tree = <Piece*>take(memory, 2 * segments.leaves, sizeof(Piece))
    run.spread(leaves_task, segments, ceil_div(segments.leaves, LEAVES_PER_TASK), 10.0 * count)
    for i in range(segments.leaves - 1, 0, -1):
        segments.tree[i] = join(segments.tree[2 * i], segments.tree[2 * i + 1])
        heed(run, i)
    segments.passed = <double*>take(memory, 2 * (count + 1), sizeof(double))
    segments.lost = segments.passed + count + 1
    segments.passed[0] = segments.lost[0] = 0
    for i in range(count):
        add_carefully(&total, &lost, segments.line.weights[i])
        segments.passed[i + 1], segments.lost[i + 1] = total, lost
        heed(run, i)
    return 0


cdef void leaves_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Segments* segments = <Segments*>context
    cdef int64_t leaf
    for leaf in range(index * LEAVES_PER_TASK, min(segments.leaves, (index + 1) * LEAVES_PER_TASK)):
        segments.tree[segments.leaves + leaf] = one_by_one(&segments.line, leaf * LEAF, (leaf + 1) * LEAF)


cdef inline Piece one_by_one(const Line* line, int64_t start, int64_t end) noexcept nogil:
    cdef Piece piece = Piece(0, 0, 0, 0)
    cdef int64_t i
    for i in range(start, end):
        piece = join(piece, Piece(line.weights[i], line.values[i], 0, 0))
    return piece


cdef Piece piece_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    cdef int64_t low = ceil_div(start, LEAF), high = end // LEAF
    if low >= high:
        return one_by_one(&segments.line, start, end)
    cdef Piece left = one_by_one(&segments.line, start, low * LEAF), right = one_by_one(&segments.line, high * LEAF, end)
    low, high = low + segments.leaves, high + segments.leaves
    while low < high:
        if low & 1:
            left = join(left, segments.tree[low])
        if high & 1:
            right = join(right, segments.tree[high - 1])
        low, high = (low + 1) // 2, high // 2
    return join(left, right)


cdef int64_t median_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    cdef double half = weight_between(segments, start, end) / 2
    cdef int64_t low = start, high = end - 1, middle
    while low < high:
        middle = (low + high) // 2
        if weight_between(segments, start, middle + 1) < half:
            low = middle + 1
        else:
            high = middle
    return low


cdef double cost_between(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    if start >= end:
        return 0
    if not segments.median:
        return piece_of(segments, start, end).cost
    cdef int64_t median = median_of(segments, start, end)
    cdef double value = segments.line.values[median]
    cdef Piece below = piece_of(segments, start, median), above = piece_of(segments, median + 1, end)
    return below.weight * ((value - below.anchor) - below.offset) + above.weight * ((above.anchor - value) + above.offset)


cdef double middle_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    """The center of a run that is not empty, in the column's own units."""
    if segments.median:
        return segments.line.values[median_of(segments, start, end)] / segments.line.gain
    cdef Piece piece = piece_of(segments, start, end)
    return (piece.anchor + piece.offset) / segments.line.gain
