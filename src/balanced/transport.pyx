"""The cheapest labels within size limits, for given centers. This is a transport problem.

Each cluster has a price, and each row goes where its cost plus the price is lowest. All rows are placed under the last
prices, and a flow among their options meets the limits. That changes the prices, so the rows are placed again for which
another center may have become the cheapest. Once none of those moves, no labels within the limits are cheaper.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..assign.screen cimport sweep_cycles
from ..data.rows cimport input_row, subset
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div, hash64
from ..runtime.context cimport Context
from ..runtime.heap cimport Entry, sort_entries
from .limits cimport force_limits, misfit
from .margins cimport spend_margins
from .min_cost_flow cimport meet_limits
from .options cimport Placement, offer_sizes
from .placement cimport place_rows, start_placement

cdef enum:
    # The first prices come from samples, each this many times larger than the last. Each leaves the next only about
    # sqrt(n k) of its n rows to move.
    SAMPLE_GROWTH = 4
    MIN_SAMPLE_PER_CENTER = 4
    # This many rows need options for each that must move. With fewer, the flow takes dear paths, which later rounds undo.
    BORDER_PER_MOVE = 4
    # If screening a row takes this many cycles, every row gets options, so that few need to be screened again.
    COSTLY_SCREEN = 800


cdef int solve(PricedScreen screen, WarmStart* warm, const Problem* problem, const int32_t* last,
               int32_t* labels) except -1 nogil:
    """Finds the cheapest labels and their prices. The `last` labels may be NULL.

    Those make the limits reachable, because each stays among its row's options. They can be a little off, since an empty
    cluster takes a row even if it is full of rows without weight.
    """
    cdef Scope scope
    cdef int64_t n = problem.rows.n
    cdef int k = screen.float32.centers.k, attempt
    cdef Placement placement
    cdef double wanted
    screen.set_prices(warm.prices)
    for attempt in range(3):  # the last has an infinite reach
        scope = open_scope(&screen.context.arena)
        if last != NULL:
            force_limits(screen.context, problem.limits, <int32_t*>memcpy(labels, last, n * sizeof(int32_t)), n, k)
        else:
            memset(labels, -1, n * sizeof(int32_t))
        start_placement(screen, &placement, &problem.rows, labels, warm.reach, scope.memory)
        place_rows(screen, &placement, True)
        wanted = min(BORDER_PER_MOVE * misfit(problem.limits, placement.sizes, k), n / 2.0)
        if placement.n_border >= wanted or warm.reach == INFINITY:
            break
        warm.reach = (warm.reach * 2 * wanted / placement.n_border
                      if attempt == 0 and warm.reach * placement.n_border > 0 else INFINITY)
        close_scope(&scope)
    if last == NULL:
        offer_sizes(screen, &placement, problem.limits)
    settle(screen, warm, &placement, problem.limits, scope.memory)
    close_scope(&scope)
    return 0


cdef int start_prices(PricedScreen screen, WarmStart* warm, const Problem* problem) except -1 nogil:
    """Finds the prices for a sample of the rows, starting from those for a yet smaller one."""
    cdef int64_t k = screen.float32.centers.k, size = problem.rows.n // SAMPLE_GROWTH
    if size < MIN_SAMPLE_PER_CENTER * k:
        warm.reach = INFINITY
        memset(warm.prices, 0, (k + 1) * sizeof(double))
        return 0
    cdef Scope scope = open_scope(&screen.context.arena)
    cdef Problem sample
    draw_problem(problem, k, size, &sample, scope.memory)
    start_prices(screen, warm, &sample)
    solve(screen, warm, &sample, NULL, <int32_t*>alloc(scope.memory, size, sizeof(int32_t)))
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


cdef int settle(PricedScreen screen, WarmStart* warm, Placement* placement, Limits limits, Memory* memory) except -1 nogil:
    """Takes turns between the flow and new placements, until no row moves."""
    cdef int64_t n = placement.rows.n, moved = 1
    cdef int32_t* before = <int32_t*>alloc(memory, n, sizeof(int32_t))
    cdef double* rises = <double*>alloc(memory, placement.k, sizeof(double))
    cdef double reach = 0
    cdef int c
    while moved:
        memcpy(before, placement.labels, n * sizeof(int32_t))
        memcpy(rises, warm.prices, placement.k * sizeof(double))
        meet_limits(screen.context, placement, limits, warm.prices)
        for c in range(placement.k):
            rises[c] = warm.prices[c] - rises[c]
        spend_margins(screen.float32.centers, placement, before, warm.prices, rises)
        reach = max(reach, needed_reach(placement, before, rises))
        placement.reach = max(2 * placement.reach, reach)
        rebase_prices(screen.context, warm, placement, limits)
        screen.set_prices(warm.prices)
        moved = place_rows(screen, placement, False)
    warm.reach = reach if sweep_cycles(placement.rows.longest, placement.k) < COSTLY_SCREEN else INFINITY
    return 0


cdef double needed_reach(const Placement* placement, const int32_t* before, const double* rises) noexcept nogil:
    """A reach that would have held most of a flow's moves. `before` has the labels from before it."""
    cdef double total = 0
    cdef int64_t moved = 0, row
    for row in range(placement.rows.n):
        if before[row] != placement.labels[row]:
            total, moved = total + rises[before[row]] - rises[placement.labels[row]], moved + 1
    return 2 * total / max(moved, 1)


cdef int rebase_prices(Context context, WarmStart* warm, const Placement* placement, Limits limits) except -1 nogil:
    """Only the differences of prices matter. This makes the usual price 0, so that it takes no digits from the costs."""
    cdef Scope scope = open_scope(&context.arena)
    cdef int k = placement.k, c
    cdef Entry* prices = <Entry*>alloc(scope.memory, k, sizeof(Entry))
    cdef bint some_free = False
    for c in range(k):
        prices[c], some_free = Entry(warm.prices[c], c), some_free or limits.least[c] < placement.sizes[c] < limits.most[c]
    sort_entries(prices, k)
    cdef double base = warm.prices[k] if some_free else prices[k // 2].key
    for c in range(k + 1):
        warm.prices[c] -= base
    close_scope(&scope)
    return 0
