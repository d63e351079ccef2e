"""The sweep under size limits, which finds the cheapest labels that keep them.

Each cluster has a price, and each row goes where its cost plus the price is lowest. The sweep places all rows under the last
prices, and lets a flow among the rows' options meet the limits. That changes the prices, so it then places the rows again
for which another center may have become the cheapest. Once none of those moves, no labels within the limits are cheaper.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..assign.priced_screen cimport new_priced_screen
from ..assign.screen cimport sweep_cycles
from ..data.centers cimport center_at
from ..data.rows cimport input_row, subset, weight_factor
from ..runtime.arena cimport Memory, Scope, alloc, close_scope, memory_of, open_scope
from ..runtime.arithmetic cimport ceil_div, hash64
from ..runtime.heap cimport Entry, sort_entries
from .min_cost_flow cimport meet_limits
from .placement cimport Placement, offer_sizes, place_rows, start_placement

cdef enum:
    # The first prices come from samples, each this many times larger than the last. Each leaves the next only about
    # sqrt(n k) of its n rows to move.
    SAMPLE_GROWTH = 4
    MIN_SAMPLE_PER_CENTER = 4
    # This many rows need options for each that must move. With fewer, the flow takes dear paths, which later rounds undo.
    BORDER_PER_MOVE = 4
    # If screening a row takes this many cycles, every row gets options, so that few need to be screened again.
    COSTLY_SCREEN = 800


cdef SizeLimitedSweep new_size_limited_sweep(Context context, Centers centers, const int64_t[:, ::1] limits):
    """`limits` has two rows: each cluster's smallest and largest size. The caller has checked that they can be met."""
    cdef SizeLimitedSweep sweep = SizeLimitedSweep.__new__(SizeLimitedSweep)
    sweep.present.rows = centers.rows[0]
    sweep.set_up(context, centers, &sweep.present.rows)
    sweep.limits_array, sweep.limits.least, sweep.limits.most = limits, &limits[0, 0], &limits[1, 0]
    sweep.screen = new_priced_screen(context, centers)
    return sweep


@cython.no_gc
cdef class SizeLimitedSweep(Sweep):
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(SizeLimitedSweep))
        self.prices = <double*>alloc(memory, self.centers.k + 1, sizeof(double))
        self.present, self.has_prices = Problem(self.centers.rows[0], self.limits), False
        self.screen.allocate(False)
        return self.stats.allocate()

    cdef int start(self, int32_t* labels) except -1 nogil:
        """The prices stay as they are."""
        return Sweep.start(self, <int32_t*>memset(labels, -1, self.rows.n * sizeof(int32_t)))

    cdef int64_t assign(self) except -1 nogil:
        self.centers.sort()
        self.screen.pack_centers()
        if self.labels[0] >= 0 and are_prices_stale(self):
            self.has_prices = False
        if not self.has_prices:
            memset(self.prices, 0, (self.centers.k + 1) * sizeof(double))
            self.reach = INFINITY
            price_by_sample(self, self.rows.n // SAMPLE_GROWTH)
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int32_t* labels = <int32_t*>alloc(scope.memory, self.rows.n, sizeof(int32_t))
        solve(self, &self.present, self.labels if keeps_limits(self) else NULL, labels)
        self.stats.record_labels(self.labels, labels)
        close_scope(&scope)
        return self.stats.merge()

    cdef int64_t min_size(self, int cluster) noexcept nogil:
        return self.present.limits.least[cluster]

    cdef int use_rows(self, int64_t count) except -1 nogil:
        """Narrows the sweeps to a sample of this many rows, or widens them to all again. `start` must follow."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(SizeLimitedSweep))
        cdef Problem whole = Problem(self.centers.rows[0], self.limits)
        self.present = whole
        if count < whole.rows.n:
            draw_problem(&whole, self.centers.k, count, &self.present, memory)
        return 0

    cdef void adopt_prices(self, const double* prices) noexcept nogil:
        """Starts from these prices, which are 0 where the limits do not bind."""
        memcpy(self.prices, prices, self.centers.k * sizeof(double))
        self.prices[self.centers.k], self.reach, self.has_prices = 0, INFINITY, True

    cdef void export_prices(self, double* out) noexcept nogil:
        """Writes the prices in the published order, as they are for a row of the mean weight."""
        cdef double weight = 0, members = 0
        cdef int c
        for c in range(self.centers.k):
            weight, members = weight + self.stats.weight(c) * weight_factor(self.rows), members + self.stats.counts[c].members
        for c in range(self.centers.k):
            out[self.centers.rank[c]] = self.prices[c] * (members / weight)

    cdef int match_sizes(self, Sweep unlimited, int32_t* labels) except -1 nogil:
        """Renumbers the centers, so that the clusters which are larger under `unlimited` get the larger limits."""
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int64_t k = self.centers.k, stride = self.centers.points.stride, c
        cdef Entry* found = <Entry*>alloc(scope.memory, 2 * k, sizeof(Entry))
        cdef Entry* wanted = found + k
        cdef double* values = <double*>alloc(scope.memory, k * stride, sizeof(double))
        unlimited.allocate()
        unlimited.start(labels)
        unlimited.assign()
        memcpy(values, center_at(self.centers, 0), k * stride * sizeof(double))
        for c in range(k):
            found[c], wanted[c] = Entry(unlimited.stats.counts[c].rows, c), Entry(self.limits.least[c] + self.limits.most[c], c)
        sort_entries(found, k)
        sort_entries(wanted, k)
        for c in range(k):
            self.centers.place(wanted[c].index, values + found[c].index * stride)
        close_scope(&scope)
        return 0


cdef bint keeps_limits(SizeLimitedSweep sweep) noexcept nogil:
    """Whether all rows have labels, within the limits. A cluster that was full of rows without weight may have got one more."""
    cdef int c
    for c in range(sweep.centers.k):
        if not sweep.present.limits.least[c] <= sweep.stats.counts[c].rows <= sweep.present.limits.most[c]:
            return False
    return sweep.labels[0] >= 0


cdef int are_prices_stale(SizeLimitedSweep sweep) except -1 nogil:
    """Whether a price exceeds the whole inertia. It is then left from far worse centers, and would drown the rows' costs in
    rounding errors."""
    cdef double largest = 0
    cdef int node
    for node in range(sweep.centers.k + 1):
        largest = max(largest, fabs(sweep.prices[node]))
    return largest > 0 and largest > weight_factor(sweep.rows) * sweep.inertia()


cdef int solve(SizeLimitedSweep sweep, const Problem* problem, const int32_t* last, int32_t* labels) except -1 nogil:
    """Finds the cheapest labels and their prices. The `last` labels must keep the limits, or be NULL."""
    cdef Scope scope = open_scope(&sweep.context.arena)
    cdef size_t size = problem.rows.n * sizeof(int32_t)
    cdef Placement placement
    cdef double wanted
    sweep.screen.set_prices(sweep.prices)
    while True:
        if last != NULL:
            memcpy(labels, last, size)
        else:
            memset(labels, -1, size)
        start_placement(sweep.screen, &placement, &problem.rows, labels, sweep.reach, scope.memory)
        place_rows(sweep.screen, &placement, True)
        wanted = min(BORDER_PER_MOVE * misfit(&placement, problem.limits), problem.rows.n / 2.0)
        if placement.n_border >= wanted or sweep.reach == INFINITY:
            break
        sweep.reach = sweep.reach * 2 * wanted / placement.n_border if sweep.reach * placement.n_border > 0 else INFINITY
        close_scope(&scope)
        scope = open_scope(&sweep.context.arena)
    if last == NULL:
        offer_sizes(sweep.screen, &placement, problem.limits)
    settle(sweep, &placement, problem.limits, scope.memory)
    close_scope(&scope)
    return 0


cdef int price_by_sample(SizeLimitedSweep sweep, int64_t size) except -1 nogil:
    """Finds the prices for a sample of this size, starting from those for a smaller one."""
    if size < MIN_SAMPLE_PER_CENTER * <int64_t>sweep.centers.k:
        return 0
    price_by_sample(sweep, size // SAMPLE_GROWTH)
    cdef Scope scope = open_scope(&sweep.context.arena)
    cdef Problem sample
    draw_problem(&sweep.present, sweep.centers.k, size, &sample, scope.memory)
    solve(sweep, &sample, NULL, <int32_t*>alloc(scope.memory, size, sizeof(int32_t)))
    close_scope(&scope)
    return 0


cdef int draw_problem(const Problem* whole, int64_t k, int64_t size, Problem* sample, Memory* memory) except -1 nogil:
    """Takes one row from each of `size` even strata, with limits in proportion."""
    cdef int64_t* drawn = <int64_t*>alloc(memory, size + 2 * k, sizeof(int64_t))
    cdef int64_t* least = drawn + size
    cdef int64_t n = whole.rows.n, i
    for i in range(size):
        drawn[i] = input_row(&whole.rows, i * n // size + hash64(i + 1) % <uint64_t>(n // size))
    for i in range(k):
        least[i], least[k + i] = whole.limits.least[i] * size // n, ceil_div(min(whole.limits.most[i], n) * size, n)
    sample[0] = Problem(subset(&whole.rows, drawn, size), Limits(least, least + k))
    return 0


cdef int settle(SizeLimitedSweep sweep, Placement* placement, Limits limits, Memory* memory) except -1 nogil:
    """Takes turns between the flow and new placements, until no row moves."""
    cdef int64_t n = placement.rows.n, moved = 1
    cdef int32_t* before = <int32_t*>alloc(memory, n, sizeof(int32_t))
    cdef double* rises = <double*>alloc(memory, placement.k, sizeof(double))
    cdef double reach = 0
    while moved:
        memcpy(before, placement.labels, n * sizeof(int32_t))
        memcpy(rises, sweep.prices, placement.k * sizeof(double))
        meet_limits(sweep.context, placement, limits, sweep.prices)
        reach = max(reach, spend_margins(placement, before, sweep.prices, rises))
        placement.reach = max(2 * placement.reach, reach)
        rebase_prices(sweep, placement, limits)
        sweep.screen.set_prices(sweep.prices)
        moved = place_rows(sweep.screen, placement, False)
    sweep.reach = reach if sweep_cycles(placement.rows.longest, placement.k) < COSTLY_SCREEN else INFINITY
    sweep.has_prices = True
    return 0


cdef int64_t misfit(const Placement* placement, Limits limits) noexcept nogil:
    """The least number of rows that must move."""
    cdef int64_t over = 0, under = 0
    cdef int c
    for c in range(placement.k):
        over += max(placement.sizes[c] - limits.most[c], 0)
        under += max(limits.least[c] - placement.sizes[c], 0)
    return max(over, under)


cdef double spend_margins(Placement* placement, const int32_t* before, const double* prices, double* rises) noexcept nogil:
    """Takes the change of the prices off the margins. `rises` comes in with the old prices, and `before` has the old labels.

    Returns a reach that would have held most of the moves.
    """
    cdef double least = INFINITY, total = 0
    cdef int64_t moved = 0, row
    cdef int c
    for c in range(placement.k):
        rises[c] = prices[c] - rises[c]
        least = min(least, rises[c])
    for row in range(placement.rows.n):
        placement.margins[row] -= rises[before[row]] - least
        if before[row] != placement.labels[row]:
            total, moved = total + rises[before[row]] - rises[placement.labels[row]], moved + 1
    return 2 * total / max(moved, 1)


cdef int rebase_prices(SizeLimitedSweep sweep, const Placement* placement, Limits limits) except -1 nogil:
    """Only the differences of prices matter. This makes the usual price 0, so that it takes no digits from the costs."""
    cdef Scope scope = open_scope(&sweep.context.arena)
    cdef int k = placement.k, c
    cdef Entry* prices = <Entry*>alloc(scope.memory, k, sizeof(Entry))
    cdef bint some_free = False
    for c in range(k):
        prices[c], some_free = Entry(sweep.prices[c], c), some_free or limits.least[c] < placement.sizes[c] < limits.most[c]
    sort_entries(prices, k)
    cdef double base = sweep.prices[k] if some_free else prices[k // 2].key
    for c in range(k + 1):
        sweep.prices[c] -= base
    close_scope(&scope)
    return 0
