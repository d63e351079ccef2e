"""Finding out which outliers should share a center.

With heavy tails, a few hundred rows hold most of the inertia, and the ways to group them have many local optima. A summary
has just those rows, and the rest of each cluster as one weighted point. Whatever lowers the summary's inertia lowers that of
all rows at least as much, and a round on it is so cheap that many random ones can be tried.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..data.centers cimport center_at
from ..data.costs cimport inertia_of
from ..data.dataset cimport Dataset
from ..data.reader cimport read_row
from ..data.rows cimport Rows, dense_layout, weight_factor, weight_of
from ..runtime.arena cimport Memory, Scope, alloc, close_scope, open_scope
from ..runtime.arrays cimport Layout
from .far_rows cimport blend, far_rows_wanted, list_costliest
from .local_search cimport SUMMARY, new_sample_search
from .mergers cimport Mergers
from .search_tuning cimport (FIRST_SWAPS, OUTLIER_COST, SUMMARY_CENTERS, SUMMARY_LARGE_INPUT, SUMMARY_MIN_SHRINKAGE,
                             SUMMARY_PASSES, SUMMARY_ROWS_PER_CENTER, SUMMARY_SHRINKAGE, SUMMARY_VALUES, TINY_INPUT_ROWS)


cdef LocalSearch new_summary_search(Sweep whole, Effort effort):
    """None if the input is as small as a summary would be, or the centers are too many or too long for one."""
    cdef const Rows* rows = whole.rows
    cdef int64_t k = whole.centers.k, affordable = min(rows.n // SUMMARY_SHRINKAGE, 16 * k * k)
    cdef int64_t size = min(max(far_rows_wanted(k, SUMMARY_ROWS_PER_CENTER), affordable), <int64_t>TINY_INPUT_ROWS)
    if not (effort.summary_rounds and rows.n > TINY_INPUT_ROWS and size * rows.d <= SUMMARY_VALUES):
        return None
    if not 1 < k <= size // 4:  # k of its points stand for the clusters, and most should be rows
        return None
    if k > 2 * SUMMARY_CENTERS and rows.n < SUMMARY_MIN_SHRINKAGE * size:
        return None
    effort.summary_rounds = max(1, effort.summary_rounds * min(k, SUMMARY_CENTERS) // max(k, SUMMARY_CENTERS // 2))
    if rows.n >= SUMMARY_LARGE_INPUT:
        effort.summary_rounds += effort.summary_rounds // 2
    effort.hartigan_work = <double>size * k * rows.d
    return new_sample_search(whole, size, effort, SUMMARY, None)


cdef int search_summary(LocalSearch local, LocalSearch summary, int64_t input_rows) except -1 nogil:
    """If the rows have outliers, improves the centers that `local` has kept, which are its present ones."""
    cdef double before
    cdef int _pass
    for _pass in range(SUMMARY_PASSES):
        before = local.best.inertia
        if not (local.best.worst * input_rows > OUTLIER_COST * before and search_once(local, summary)):
            break
        if not local.try_centers(local.effort.descent.iterations) < before * (1 - local.effort.free_gain):
            break
    return 0


cdef int search_once(LocalSearch local, LocalSearch summary) except -1 nogil:
    """Returns whether it has found better centers, and has moved those of `local` there."""
    local.price_mergers()
    cdef Scope scope = open_scope(&local.context.arena)
    cdef int k = local.centers.k, c
    summarize(local.swapper.mergers, summary.sample, scope.memory)
    cdef int32_t* labels = summary.allocate(scope.memory)
    summary.centers.copy_from(local.centers)
    summary.begin(labels)
    summary.sweep.assign()
    cdef double before = inertia_of(summary.context, summary.rows, &summary.centers.points, labels)
    summary.improve(summary.effort.summary_rounds, 1 + k // FIRST_SWAPS)
    cdef bint better = summary.best.inertia < before * (1 - 1e-6)  # a smaller gain would not repay a descent on all rows
    if better:
        for c in range(k):
            local.swapper.put(c, center_at(summary.centers, c))
    close_scope(&scope)
    return better


cdef int summarize(Mergers mergers, Dataset summary, Memory* memory) except -1 nogil:
    """The first k points are the clusters without their costliest rows, which follow."""
    cdef int64_t k = mergers.centers.k, stride = summary.rows.stride, row, i
    cdef int64_t* listed = <int64_t*>alloc(memory, summary.rows.n - k, sizeof(int64_t))
    cdef double factor = weight_factor(mergers.rows)
    cdef int64_t count = k + list_costliest(mergers.sweep, 0, summary.rows.n - k, listed)
    cdef double* points = <double*>alloc(memory, count * stride, sizeof(double))
    cdef double* weights = <double*>alloc(memory, count, sizeof(double))
    cdef double* rest
    cdef int c
    memcpy(points, center_at(mergers.centers, 0), k * stride * sizeof(double))
    memcpy(weights, mergers.weights, k * sizeof(double))
    for i in range(k, count):
        row = listed[i - k]
        c, rest = mergers.sweep.labels[row], points + mergers.sweep.labels[row] * stride
        weights[i] = weight_of(mergers.rows, row) * factor
        read_row(mergers.context, mergers.rows, 0, row, points + i * stride)
        if weights[c] > weights[i] * (1 + 1e-6):
            weights[c] = blend(mergers.context, mergers.rows, rest, weights[c], points + i * stride, -weights[i], rest)
        else:  # nothing but rounding errors is left of the cluster
            weights[c] = 0
    cdef Layout layout = dense_layout(points, count, mergers.rows.d, stride, True)
    return summary.fill(mergers.context, layout, weights, mergers.rows.scale)
