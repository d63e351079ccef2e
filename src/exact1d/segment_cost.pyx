"""What a segment of the sorted values, from `start` up to `end`, costs as one cluster."""

from ..runtime.arena cimport alloc
from ..runtime.arithmetic cimport ceil_div, compensated_add
from ..runtime.context cimport poll_interrupt

cdef enum:
    LEAF = 8  # values in a leaf of the tree; this makes the tree as large as the values themselves
    LEAVES_PER_TASK = 4096


cdef int index_segments(Segments* segments, Context context, Memory* memory) except -1 nogil:
    cdef int64_t count = segments.column.count, i
    cdef double total = 0, lost = 0
    segments.leaves = count // LEAF
    segments.tree = <Moments*>alloc(memory, 2 * segments.leaves, sizeof(Moments))
    context.parallel_for(leaves_task, segments, segments.leaves, LEAVES_PER_TASK, 10.0 * count)
    for i in range(segments.leaves - 1, 0, -1):
        segments.tree[i] = merge_moments(segments.tree[2 * i], segments.tree[2 * i + 1])
        poll_interrupt(context, i)
    segments.passed = <double*>alloc(memory, 2 * (count + 1), sizeof(double))
    segments.lost = segments.passed + count + 1
    segments.passed[0] = segments.lost[0] = 0
    for i in range(count):
        compensated_add(&total, &lost, segments.column.weights[i])
        segments.passed[i + 1], segments.lost[i + 1] = total, lost
        poll_interrupt(context, i)
    return 0


cdef void leaves_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Segments* segments = <Segments*>data
    cdef int64_t leaf
    for leaf in range(start, end):
        segments.tree[segments.leaves + leaf] = moments_of_few(&segments.column, leaf * LEAF, (leaf + 1) * LEAF)


cdef inline Moments moments_of_few(const SortedColumn* column, int64_t start, int64_t end) noexcept nogil:
    """Takes three passes over a few values, which need one division where merging them would need one each."""
    cdef const double* values = column.values
    cdef const double* weights = column.weights
    cdef double weight = 0, pull = 0, cost = 0
    cdef int64_t heaviest = start, i
    if start == end:
        return Moments(0, 0, 0, 0)
    for i in range(start, end):
        weight, heaviest = weight + weights[i], i if weights[i] > weights[heaviest] else heaviest
    for i in range(start, end):
        pull += weights[i] * (values[i] - values[heaviest])
    cdef double offset = pull / weight
    for i in range(start, end):
        cost += weights[i] * ((values[i] - values[heaviest]) - offset) * ((values[i] - values[heaviest]) - offset)
    return Moments(weight, values[heaviest], offset, cost)


cdef Moments moments_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    cdef int64_t low = ceil_div(start, LEAF), high = end // LEAF
    if low >= high:
        return moments_of_few(&segments.column, start, end)
    cdef Moments left = moments_of_few(&segments.column, start, low * LEAF)
    cdef Moments right = moments_of_few(&segments.column, high * LEAF, end)
    low, high = low + segments.leaves, high + segments.leaves
    while low < high:
        if low & 1:
            left = merge_moments(left, segments.tree[low])
        if high & 1:
            right = merge_moments(right, segments.tree[high - 1])
        low, high = (low + 1) // 2, high // 2
    return merge_moments(left, right)


cdef int64_t median_of(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    cdef double half = segment_weight(segments, start, end) / 2
    cdef int64_t low = start, high = end - 1, middle
    while low < high:
        middle = (low + high) // 2
        if segment_weight(segments, start, middle + 1) < half:
            low = middle + 1
        else:
            high = middle
    return low


cdef double segment_cost(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    if start >= end:
        return 0
    if not segments.median:
        return moments_of(segments, start, end).cost
    cdef int64_t median = median_of(segments, start, end)
    cdef double value = segments.column.values[median]
    cdef Moments below = moments_of(segments, start, median), above = moments_of(segments, median + 1, end)
    return below.weight * ((value - below.anchor) - below.offset) + above.weight * ((above.anchor - value) + above.offset)


cdef double segment_center(const Segments* segments, int64_t start, int64_t end) noexcept nogil:
    """The center of a segment that is not empty, in the column's own units."""
    if segments.median:
        return segments.column.values[median_of(segments, start, end)] / segments.column.factor
    cdef Moments piece = moments_of(segments, start, end)
    return (piece.anchor + piece.offset) / segments.column.factor
