"""A last check, on all rows, for well-separated groups that share a center.

If the rows form separate groups and two of them share a center, the spare center has usually cut another group in two.
Most clusters then stand apart from their neighbors, but some touch. In data without such groups nearly all clusters touch,
and once each group has its own center none does. So only the mixed case is worth a look at every cluster's best split.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..data.metric cimport cost_of, raw_of
from ..data.reader cimport fetch
from ..data.referee cimport measure
from ..data.rows cimport weight_factor, weight_of
from ..runtime.arena cimport Memory, Scope, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport hash64
from ..runtime.context cimport begin_phase, poll_interrupt, reach_step
from ..runtime.tuning cimport FAR_ROW
from ..seeding.bisect cimport find_splits
from ..seeding.two_means cimport is_near_pole
from .breathing cimport breathe
from .mergers cimport Mergers
from .search_tuning cimport GROUP_ITERATIONS, NEGLIGIBLE_GAIN, RESCUE_ROUNDS

cdef enum:
    # A cluster stands apart if this many of its members all pass `stays_near`. Where clusters touch, about half of the
    # members pass, so one cluster in a few hundred does.
    WITNESSES = 8
    TOUCHING = WITNESSES + 1  # stands in for the count of witnesses once one has failed
    DRAWS_PER_CENTER = 256  # rows; a cluster that gets no draw is so small that it probably lies far out
    # With fewer centers a look at all rows would cost as much as the whole fit, so it needs a far row as a further sign.
    MANY_CENTERS = 32
    MIN_APART = 4  # the rows form separate groups if one cluster in this many stands apart
    # With few rows in many columns, even the halves of one group seem to stand apart. But merging them adds less than the
    # cost of an average cluster divided by this.
    CHEAP_MERGER = 4
    # Plain groups are all found within this many rounds. Scattered sentinels make thousands of groups, among which rounds
    # go on gaining a little, so later ones must gain more.
    EAGER_ROUNDS = 3


cdef int separate_groups(LocalSearch search, Lloyd doubled, Costs costs) except -1 nogil:
    """Splits clusters along gaps, wherever that gains more than a merger costs. Returns whether it has moved any center.

    If there are far rows among separate groups, it also takes breaths, unless `doubled` is None. `costs` are those of the
    present centers and labels.
    """
    cdef bint far_row = has_far_row(search, costs)
    if search.centers.k < MANY_CENTERS and not far_row:
        return False
    cdef Scope scope = open_scope(&search.context.arena)
    search.swapper.mergers.allocate()
    cdef double cheapest = search.swapper.mergers.price()
    cdef int apart = count_apart(search.swapper.mergers, scope.memory), k = search.centers.k
    close_scope(&scope)
    cdef bint some_touch = apart < k or CHEAP_MERGER * k * cheapest < costs.inertia
    cdef bint breathes = far_row and doubled is not None
    if MIN_APART * apart < k or not (some_touch or breathes):
        return False
    scope = open_scope(&search.context.arena)
    search.centers.stop_rounding()
    search.swapper.allocate()
    search.keep(costs)
    cdef bint moved = some_touch and swap_while_sure(search, True)
    if moved:  # a cluster of three groups or more may show no clean gap
        swap_while_sure(search, False)
    breathes = breathes and has_far_row(search, search.best)
    if breathes:
        breathe(search, doubled)
    close_scope(&scope)
    return moved or breathes


cdef bint has_far_row(LocalSearch search, Costs costs) noexcept nogil:
    """Whether some row is farther out than any of a million rows in round clusters would be."""
    cdef double weight = 0, d = search.rows.d
    cdef int c
    for c in range(search.centers.k):
        weight += search.sweep.stats.weight(c)
    return costs.farthest > costs.inertia / weight * raw_of(search.rows.metric, sqrt(1 + FAR_ROW / sqrt(d) + FAR_ROW / d))


cdef int swap_while_sure(LocalSearch search, bint needs_gap) except -1 nogil:
    """Makes rounds of the swaps that are sure to pay. Returns whether it has tried any."""
    cdef int rounds = 0
    cdef double before, min_gain
    begin_phase(search.context, b"separating", RESCUE_ROUNDS, 0)
    search.swapper.splitter.needs_gap = needs_gap  # closing the scope resets it
    while rounds < RESCUE_ROUNDS and best_gain(search) > search.cheapest:
        rounds, before = rounds + 1, search.best.inertia
        min_gain = NEGLIGIBLE_GAIN if rounds < EAGER_ROUNDS and needs_gap else search.effort.free_gain / 2
        reach_step(search.context, rounds)
        if not (search.swapper.swap(0, 0, True) and search.try_centers(GROUP_ITERATIONS) < before * (1 - min_gain)):
            break
    return rounds > 0


cdef double best_gain(LocalSearch search) except -1 nogil:
    """Prices the mergers and finds the splits. Returns what the best split would take off the inertia."""
    cdef double gain = 0
    cdef int c
    search.price_mergers()
    search.swapper.splitter.set_members(search.sweep.stats, search.sweep.labels)
    find_splits(search.swapper.splitter, search.centers.k)
    for c in range(search.centers.k):
        gain = max(gain, search.swapper.splitter.splits[c].gain)
    return cost_of(search.rows.metric, gain) / weight_factor(search.rows)


cdef int count_apart(Mergers mergers, Memory* memory) except -1 nogil:
    """Counts the clusters that stand apart, once their mergers have been priced."""
    cdef int64_t k = mergers.centers.k, n = mergers.rows.n, undecided = k, apart = 0, row, i
    cdef char* passed = <char*>alloc_zeroed(memory, k, 1)
    cdef int32_t label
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
    return apart


cdef bint stays_near(Mergers mergers, int64_t row, int32_t label) noexcept nogil:
    """Whether a row is clearly on its own center's side of the border with the nearest other center."""
    cdef int64_t nearest = <int64_t>label * mergers.n_neighbors + 1  # the center itself comes first
    cdef int32_t[2] rows = [0, 0]
    cdef int32_t[2] centers = [label, mergers.neighbors[nearest]]
    cdef double raw[2]
    measure(mergers.context, fetch(mergers.context, mergers.rows, 0, row, NULL, 1), &mergers.centers.points, rows, centers,
            2, raw)
    # On the sphere the rows lie about their mean, which is shorter than their center. Otherwise this is 1.
    cdef double shrinkage = mergers.weights[label] / (mergers.sweep.stats.weight(label) * weight_factor(mergers.rows))
    return is_near_pole(mergers.rows.metric, raw[0], raw[1], mergers.gaps[nearest] * shrinkage)
