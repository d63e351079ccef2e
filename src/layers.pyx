"""One step of the dynamic programme for one column: the cheapest way to each cut with one cluster more.

The best previous cut never moves back as the cut moves on, so the middle cut's answer halves the range for the others.
"""

from libc.math cimport INFINITY

from .run cimport heed
from .segments cimport cost_between, join, piece_of


cdef struct Step:
    const Segments* segments
    const Cell* cells
    const Layer* before


cdef int next_layer(Run run, const Segments* segments, const Cell* cells, const Layer* before, Layer* layer,
                    double limit) except -1 nogil:
    """Fills `layer`, and ends it at the first cell that costs more than `limit`. It starts no earlier than `before`."""
    cdef Step step = Step(segments, cells, before)
    fill(run, &step, layer, layer.first, layer.end, before.first, before.end - 1, limit)
    return run.check()


cdef int64_t best_step(Run run, const Segments* segments, const Cell* cells, const Layer* before,
                       int64_t target) except -1 nogil:
    """The cell of `before` from which the target is reached most cheaply."""
    cdef Step step = Step(segments, cells, before)
    cdef double cost = 0
    return cheapest(run, &step, target, before.first, before.end - 1, &cost)


cdef int fill(Run run, const Step* step, Layer* layer, int64_t first, int64_t end, int64_t low, int64_t high,
              double limit) except -1 nogil:
    cdef int64_t middle, best
    cdef double cost = 0
    while first < min(end, layer.end):
        middle = (first + end) // 2
        best = cheapest(run, step, middle, low, high, &cost)
        if cost > limit:  # Its rounding may dwarf the optimum, so its answer must not narrow the others' range.
            end = layer.end = middle
        else:
            layer.costs[middle - layer.first] = cost
            fill(run, step, layer, first, middle, low, best, limit)
            first, low = middle + 1, best
        heed(run, middle)
    return 0


cdef inline int64_t cheapest(Run run, const Step* step, int64_t target, int64_t low, int64_t high,
                             double* least) except -1 nogil:
    cdef const Cell* cells = step.cells
    cdef int64_t entry = cells[target].entry, best = min(high, target), first = step.before.first, i
    cdef const double* before = step.before.costs
    cdef double lowest = before[best - first] if best == target else INFINITY, cost
    cdef Piece piece
    high = min(high, target - 1)
    for i in range(high, low - 1, -1):
        if step.segments.median:
            cost = cost_between(step.segments, min(entry, cells[i].exit), max(entry, cells[i].exit))
        else:
            if i == high:
                piece = piece_of(step.segments, min(entry, cells[i].exit), max(entry, cells[i].exit))
            else:
                piece = join(piece, cells[i].onward)
            cost = piece.cost
        cost += before[i - first]
        best = i if cost < lowest else best
        lowest = min(lowest, cost)
        heed(run, high - i)
    least[0] = lowest
    return best
