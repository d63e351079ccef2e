"""Finding out which outliers should share a center.

With heavy tails, a few hundred rows hold most of the inertia, and the ways to group them have many local optima. A summary
has just those rows, and the rest of each cluster as one weighted point. Whatever lowers the summary's inertia lowers that of
all rows at least as much, and a round on it is so cheap that many random ones can be tried.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from .arena cimport Memory, Scope, close_scope, open_scope, take
from .centers cimport center_at, centers_for
from .distance cimport inertia_of
from .far_rows cimport blend, list_costliest
from .lloyd cimport lloyd_for
from .mergers cimport Mergers
from .plusplus cimport plusplus_for
from .rounds cimport rounds_for
from .rows cimport unit_weight, weight_of
from .sample cimport fill_points, points_for
from .tuning cimport (FIRST_SWAPS, OUTLIER_COST, SUMMARY_CENTERS, SUMMARY_LARGE_INPUT, SUMMARY_LEAST_SHRINKAGE,
                      SUMMARY_PASSES, SUMMARY_ROWS_PER_CENTER, SUMMARY_SHRINKAGE, SUMMARY_VALUES, TINY_INPUT_ROWS)


cdef Rounds summary_for(Rows rows, int k, Effort effort):
    """None if the input is as small as a summary would be, or the centers are too many or too long for one."""
    cdef int64_t affordable = min(rows.n // SUMMARY_SHRINKAGE, 16 * <int64_t>k * k)
    cdef int64_t size = min(max(SUMMARY_ROWS_PER_CENTER * (k + <int64_t>8), affordable), <int64_t>TINY_INPUT_ROWS)
    if not (effort.summary_rounds and rows.n > TINY_INPUT_ROWS and size * rows.d <= SUMMARY_VALUES):
        return None
    if not 1 < k <= size // 4:  # k of its points stand for the clusters, and most should be rows
        return None
    if k > 2 * SUMMARY_CENTERS and rows.n < SUMMARY_LEAST_SHRINKAGE * size:
        return None
    effort.summary_rounds = max(1, effort.summary_rounds * min(k, SUMMARY_CENTERS) // max(k, SUMMARY_CENTERS // 2))
    if rows.n >= SUMMARY_LARGE_INPUT:
        effort.summary_rounds += effort.summary_rounds // 2
    effort.hartigan_work = <double>size * k * rows.d
    cdef Rounds summary = rounds_for(lloyd_for(centers_for(points_for(rows, size)), k), k, effort, True)
    summary.plusplus, summary.is_summary = plusplus_for(summary.centers), True
    return summary


cdef int search_summary(Rounds rounds, Rounds summary, int64_t input_rows) except -1 nogil:
    """If the rows have outliers, improves the centers that `rounds` has kept, which are its present ones."""
    cdef double before
    cdef int _pass
    for _pass in range(SUMMARY_PASSES):
        before = rounds.best.inertia
        if not rounds.best.worst * input_rows > OUTLIER_COST * before:
            break
        if not search_once(rounds, summary):
            break
        if not rounds.try_centers() < before * (1 - rounds.effort.free_gain):
            break
    return 0


cdef int search_once(Rounds rounds, Rounds summary) except -1 nogil:
    """Returns whether it has found better centers, and has moved those of `rounds` there."""
    rounds.price_mergers()
    cdef Scope scope = open_scope(&rounds.centers.rows.run.arena)
    cdef int k = rounds.centers.k, c
    summarize(rounds.swapper.mergers, rounds.lloyd.assigner.labels, summary.centers.rows, scope.memory)
    cdef int32_t* labels = summary.allocate(k, scope.memory)
    for c in range(k):
        summary.centers.place(c, center_at(rounds.centers, c))
    summary.begin(labels)
    summary.lloyd.assign()
    cdef double before = inertia_of(summary.centers.rows, &summary.centers.points, labels)
    summary.improve(summary.effort.summary_rounds, 1 + k // FIRST_SWAPS)
    cdef bint better = summary.best.inertia < before * (1 - 1e-6)
    if better:
        for c in range(k):
            rounds.swapper.put(c, center_at(summary.centers, c))
    close_scope(&scope)
    return better


cdef int summarize(Mergers mergers, const int32_t* labels, Rows summary, Memory* memory) except -1 nogil:
    """The first k points are the clusters without their costliest rows, which follow."""
    cdef int64_t k = mergers.centers.k, stride = summary.stride, row, i
    cdef int64_t* listed = <int64_t*>take(memory, summary.n - k, sizeof(int64_t))
    cdef double unit = unit_weight(mergers.centers.rows)
    cdef int64_t count = k + list_costliest(mergers, labels, 0, summary.n - k, listed)
    cdef double* points = <double*>take(memory, count * stride, sizeof(double))
    cdef double* weights = <double*>take(memory, count, sizeof(double))
    cdef double* rest
    cdef int c
    memcpy(points, center_at(mergers.centers, 0), k * stride * sizeof(double))
    memcpy(weights, mergers.weights, k * sizeof(double))
    for i in range(k, count):
        row = listed[i - k]
        c, rest = labels[row], points + labels[row] * stride
        weights[i] = weight_of(mergers.centers.rows, row) * unit
        mergers.centers.rows.read(0, row, points + i * stride)
        if weights[c] > weights[i] * (1 + 1e-6):
            weights[c] = blend(mergers.centers.rows, rest, weights[c], points + i * stride, -weights[i], rest)
        else:  # nothing is left of the cluster
            weights[c] = 0
    return fill_points(summary, mergers.centers.rows, points, weights, count)
