"""One step of the dynamic program for one column: the lowest cost up to each cut, with one cluster more.

The best previous cut never moves back as the cut moves forward. So the answer for the middle cut divides the range that
the cuts on either side of it must search.
"""

from libc.math cimport INFINITY

from ..runtime.context cimport poll_interrupt
from .segment_cost cimport merge_moments, moments_between, segment_cost


cdef int next_layer(Context context, LayerStep step, Layer* layer, double limit) except -1 nogil:
    """Fills `layer`, and ends it at the first cell that costs more than `limit`. It must not start before `step.before`."""
    fill(context, &step, layer, layer.first, layer.end, step.before.first, step.before.end - 1, limit)
    return context.check_interrupt()


cdef int64_t best_step(Context context, LayerStep step, int64_t target) except -1 nogil:
    """The cell of `step.before` from which the target is reached most cheaply."""
    cdef double cost = 0
    return cheapest(context, &step, target, step.before.first, step.before.end - 1, &cost)


cdef int fill(Context context, const LayerStep* step, Layer* layer, int64_t first, int64_t end, int64_t low, int64_t high,
              double limit) except -1 nogil:
    """Fills the cells from `first` up to `end`, whose best previous cells lie from `low` to `high`."""
    cdef int64_t middle, best
    cdef double cost = 0
    while first < min(end, layer.end):
        middle = (first + end) // 2
        best = cheapest(context, step, middle, low, high, &cost)
        if cost > limit:  # this cost's rounding error may exceed the optimum, so it must not narrow the others' range
            end = layer.end = middle
        else:
            layer.costs[middle - layer.first] = cost
            fill(context, step, layer, first, middle, low, best, limit)
            first, low = middle + 1, best
        poll_interrupt(context, middle)
    return 0


cdef inline int64_t cheapest(Context context, const LayerStep* step, int64_t target, int64_t low, int64_t high,
                             double* min_cost) except -1 nogil:
    """Returns the target's best previous cell among those from `low` to `high`, and writes the cost by way of it."""
    cdef const CutCell* cells = step.cells
    cdef int64_t entry = cells[target].entry, best = min(high, target), first = step.before.first, i
    cdef const double* before = step.before.costs
    cdef double lowest = before[best - first] if best == target else INFINITY, cost
    cdef Moments piece
    high = min(high, target - 1)
    for i in range(high, low - 1, -1):
        if step.segments.median:
            cost = segment_cost(step.segments, min(entry, cells[i].exit), max(entry, cells[i].exit))
        else:
            if i == high:
                piece = moments_between(step.segments, entry, cells[i].exit)
            else:
                piece = merge_moments(piece, cells[i].onward)
            cost = piece.cost
        cost += before[i - first]
        best = i if cost < lowest else best
        lowest = min(lowest, cost)
        poll_interrupt(context, high - i)
    min_cost[0] = lowest
    return best
