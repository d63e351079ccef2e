"""A cheap sign that two well-separated groups of rows may be sharing a center.

If the rows form separate groups and two of them share a center, the spare center has usually cut another group in two.
Most clusters then stand apart from their neighbors, but some touch. In data without such groups nearly all clusters touch,
and once each group has its own center none does. So only the mixed case is worth a look at every cluster's best split.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..data.metric cimport length_of
from ..data.reader cimport fetch
from ..data.referee cimport measure
from ..data.rows cimport weight_of
from ..runtime.arena cimport Scope, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport hash64
from ..runtime.context cimport poll_interrupt

cdef enum:
    # A cluster stands apart if this many of its members all pass `stays_near`. Where clusters touch, about half of the
    # members pass, so one cluster in a few hundred does.
    WITNESSES = 8
    TOUCHING = WITNESSES + 1  # stands in for the count of witnesses once one has failed
    DRAWS_PER_CENTER = 256  # rows; a cluster that gets no draw is so small that it probably lies far out
    MIN_APART = 4  # the rows form separate groups if one cluster in this many stands apart


cdef int may_join_groups(Mergers mergers) except -1 nogil:
    """Whether many clusters stand apart, but not all. There must be at least two, and the sweep has the present labels."""
    cdef Scope scope = open_scope(&mergers.context.arena)
    cdef int64_t k = mergers.centers.k, n = mergers.rows.n, undecided = k, apart = 0, row, i
    cdef char* passed = <char*>alloc_zeroed(scope.memory, k, 1)
    cdef int32_t label
    mergers.allocate()
    mergers.price()
    for i in range(min(DRAWS_PER_CENTER * k, n)):
        row = hash64(i + 1) % <uint64_t>n
        label = mergers.sweep.labels[row]
        if passed[label] < WITNESSES and weight_of(mergers.rows, row) > 0:
            passed[label] = passed[label] + 1 if stays_near(mergers, row, label) else TOUCHING
            undecided -= passed[label] >= WITNESSES
        if undecided == 0:
            break
        poll_interrupt(mergers.context, i)
    for i in range(k):  # a few outliers with a center of their own are not a group
        apart += passed[i] != TOUCHING and mergers.sweep.stats.counts[i].members >= WITNESSES
    close_scope(&scope)
    return k <= MIN_APART * apart and apart < k


cdef bint stays_near(Mergers mergers, int64_t row, int32_t label) noexcept nogil:
    """Whether a row is within a quarter of the gap from its center, along the line to the nearest other center.

    By the law of cosines, the two squared distances differ by the squared gap less twice the gap times that offset. Under
    L1 this holds only roughly.
    """
    cdef int64_t nearest = <int64_t>label * mergers.n_neighbors + 1  # the center itself comes first
    cdef int32_t[2] rows = [0, 0]
    cdef int32_t[2] centers = [label, mergers.neighbors[nearest]]
    cdef double raw[2]
    measure(mergers.context, fetch(mergers.context, mergers.rows, 0, row, NULL, 1), &mergers.centers.points, rows, centers, 2,
            raw)
    cdef double gap = length_of(mergers.rows.metric, mergers.gaps[nearest])
    cdef double own = length_of(mergers.rows.metric, raw[0]) / gap, other = length_of(mergers.rows.metric, raw[1]) / gap
    return fabs(other * other - own * own - 1) < 0.5
