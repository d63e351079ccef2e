"""Each row's cluster under size limits, and its options: the few other centers that would cost it little more.

Most rows lie far from any border and have no options. A row's margin says how much prices may change before a center that
is not among them could be the cheapest.
"""

from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..assign.priced_screen cimport CHUNK_ROWS, Wish, priced_weight
from ..data.reader cimport fetch
from ..data.referee cimport measure
from ..runtime.arena cimport alloc, alloc_zeroed, new_pool, take
from ..runtime.arithmetic cimport clamp, hash64
from ..runtime.context cimport count_swept_rows, poll_interrupt
from ..runtime.heap cimport heap_pop, heap_push

cdef enum:
    CHOICES = 4  # a row gets up to this many options at a time
    # After a poor flow one center can be the cheapest for nearly all rows, and each would have to be sent back. So a placement
    # admits to a center only a few more rows than one in this many of the mean size, and then as many of those that gain most.
    ARRIVALS_SHARE = 5
    MIN_ARRIVALS = 8

cdef extern from *:
    # A row stays where it is unless another center is cheaper by this share of the terms of its value. Less than that may be
    # only the rounding of the prices, and rows that tie would then move back and forth for ever.
    const double STICKINESS "0x1p-44"


cdef int start_placement(PricedScreen screen, Placement* placement, const Rows* rows, int32_t* labels, double reach,
                         Memory* memory) except -1 nogil:
    """`labels` has each row's last cluster, or -1, and gets its new one."""
    cdef int64_t chunk = min(rows.n, <int64_t>CHUNK_ROWS)
    placement.rows, placement.k, placement.labels, placement.reach = rows, screen.float32.centers.k, labels, reach
    placement.sizes = <int64_t*>alloc(memory, placement.k, sizeof(int64_t))
    placement.options = <Option**>alloc_zeroed(memory, rows.n, sizeof(Option*))
    placement.margins = <double*>alloc(memory, rows.n, sizeof(double))
    placement.picks = <int32_t*>alloc(memory, chunk, sizeof(int32_t))
    placement.choices = <Choices*>alloc(memory, chunk, sizeof(Choices))
    placement.arrivals = <Arrivals*>alloc_zeroed(memory, placement.k, sizeof(Arrivals))
    placement.max_arrivals = MIN_ARRIVALS + rows.n // placement.k // ARRIVALS_SHARE
    placement.pool, placement.n_border = new_pool(memory), 0
    return 0


cdef int64_t place_rows(PricedScreen screen, Placement* placement, bint first) except -1 nogil:
    """Puts rows at their cheapest centers and gives them options. Returns how many have changed cluster.

    The `first` call looks at all rows, and later ones at those whose margin is spent. A row moves only to a center that was
    not yet among its options, so only finitely many calls can move any.
    """
    cdef int64_t n = placement.rows.n, row = 0, count, i
    cdef Arrivals* arrivals
    cdef int c
    placement.moved = 0
    for c in range(placement.k):
        placement.arrivals[c].admitted = placement.arrivals[c].n_waiting = 0
    while row < n:
        count = 0
        while row < n and count < CHUNK_ROWS:
            placement.picks[count] = row
            count, row = count + (first or placement.margins[row] < 0), row + 1
        place_picks(screen, placement, count, first)
        count_swept_rows(screen.context, count * first)
    for c in range(placement.k):
        arrivals, row = &placement.arrivals[c], 0
        while row < arrivals.n_waiting:
            count, arrivals.admitted = min(arrivals.n_waiting - row, CHUNK_ROWS), 0
            for i in range(count):
                placement.picks[i] = arrivals.waiting[row + i].index
            place_picks(screen, placement, count, False)
            row += count
    memset(placement.sizes, 0, placement.k * sizeof(int64_t))
    for row in range(n):
        placement.sizes[placement.labels[row]] += 1
    return placement.moved


cdef int place_picks(PricedScreen screen, Placement* placement, int count, bint consecutive) except -1 nogil:
    cdef Wish wish = Wish(placement.rows, min(<int>CHOICES, placement.k), placement.reach, placement.labels)
    cdef const Choices* choices
    cdef int32_t row
    cdef int i
    screen.choose(&wish, placement.picks[0] if consecutive else 0, NULL if consecutive else placement.picks, count,
                  placement.choices)
    for i in range(count):
        row, choices = placement.picks[i], &placement.choices[i]
        placement.margins[row] = choices.margin
        if placement.labels[row] < 0:
            placement.labels[row] = choices.center[0]
        if choices.count > 1:
            placement.n_border += 1
            take_in(placement, row, choices, screen.prices)
    offer_peers(screen, placement, count)
    return screen.context.check_interrupt()


cdef inline int take_in(Placement* placement, int32_t row, const Choices* choices, const double* prices) except -1 nogil:
    """Adds a row's choices to its options and moves it to the best, unless it has to wait."""
    cdef int32_t best = choices.center[0]
    cdef bint fresh = placement.options[row] == NULL
    cdef double gain = 0 if find_option(placement, row, best) != NULL else gain_of(placement, row, choices, prices)
    cdef int i
    if gain > 0:
        if placement.arrivals[best].admitted == placement.max_arrivals:
            return keep_waiting(placement, &placement.arrivals[best], Entry(gain, row))
        placement.arrivals[best].admitted += 1
        placement.labels[row], placement.moved = best, placement.moved + 1
    for i in range(choices.count):
        if fresh or find_option(placement, row, choices.center[i]) == NULL:
            add_option(placement, row, choices.center[i], choices.raw[i])
    return 0


cdef inline double gain_of(const Placement* placement, int32_t row, const Choices* choices,
                           const double* prices) noexcept nogil:
    """How much cheaper a row's first choice is than its present center, or 0 if that may be only rounding."""
    cdef int32_t held = placement.labels[row], best = choices.center[0], i = 0
    if held == best:
        return 0
    while choices.center[i] != held:
        i += 1
    cdef double weight = priced_weight(placement.rows, row)
    cdef double gain = weight * (choices.raw[i] - choices.raw[0]) + (prices[held] - prices[best])
    return gain if gain > STICKINESS * (weight * choices.raw[0] + fabs(prices[held]) + fabs(prices[best])) else 0


cdef int keep_waiting(Placement* placement, Arrivals* arrivals, Entry entry) except -1 nogil:
    """Leaves a row where it is, with a spent margin. Of the rows that wait for a center, those that gain most are listed."""
    placement.margins[entry.index] = -1
    if arrivals.waiting == NULL:
        arrivals.waiting = <Entry*>take(&placement.pool, placement.max_arrivals * sizeof(Entry))
    if arrivals.n_waiting == placement.max_arrivals:
        if entry.key <= arrivals.waiting.key:
            return 0
        heap_pop(arrivals.waiting, arrivals.n_waiting)
        arrivals.n_waiting -= 1
    heap_push(arrivals.waiting, arrivals.n_waiting, entry)
    arrivals.n_waiting += 1
    return 0


cdef inline int add_option(Placement* placement, int64_t row, int32_t center, double raw) except -1 nogil:
    cdef Option* option = <Option*>take(&placement.pool, sizeof(Option))
    option[0] = Option(raw, placement.options[row], center)
    placement.options[row] = option
    return 0


cdef int offer_sizes(PricedScreen screen, Placement* placement, Limits limits) except -1 nogil:
    """Makes sure that the options allow sizes within the limits, by adding arbitrary ones."""
    cdef int64_t* spare = <int64_t*>alloc(placement.pool.memory, placement.k, sizeof(int64_t))
    cdef const int32_t* labels = placement.labels
    cdef int32_t target = 0
    cdef int64_t row
    memcpy(spare, placement.sizes, placement.k * sizeof(int64_t))
    count_spare_rows(spare, placement.k, placement.rows.n, limits)
    for row in range(placement.rows.n):
        if spare[labels[row]] > 0:
            while spare[target] >= 0:
                target += 1
            spare[labels[row]] -= 1
            spare[target] += 1
            offer_center(screen, placement, row, target)
        poll_interrupt(screen.context, row)
    return 0


cdef void count_spare_rows(int64_t* sizes, int k, int64_t n, Limits limits) noexcept nogil:
    """Subtracts from some sizes others that lie near them, within the limits, and also add up to n."""
    cdef int64_t missing = n, allowed, wanted
    cdef int c
    for c in range(k):
        missing -= clamp(sizes[c], limits.least[c], limits.most[c])
    for c in range(k):
        allowed = clamp(sizes[c], limits.least[c], limits.most[c])
        wanted = clamp(allowed + missing, limits.least[c], limits.most[c])
        sizes[c], missing = sizes[c] - wanted, missing - (wanted - allowed)


cdef int offer_peers(PricedScreen screen, Placement* placement, int count) except -1 nogil:
    """Offers each of the picks the cluster of another, drawn at random, if both have made the same first choice.

    Copies of one row can fill many clusters, but they all make the same few choices. Without these options, it would take a
    round for every few of those clusters to bring their prices into line.
    """
    cdef const Choices* choices = placement.choices
    cdef uint64_t seed = screen.context.random_bits()
    cdef int peer, i
    for i in range(count):
        if choices[i].count >= CHOICES and placement.margins[placement.picks[i]] >= 0:
            peer = (hash64(seed + i) >> 32) * count >> 32
            if choices[peer].center[0] == choices[i].center[0] and choices[peer].count > CHOICES:
                offer_center(screen, placement, placement.picks[i], choices[peer].center[CHOICES])
    return 0


cdef int offer_center(PricedScreen screen, Placement* placement, int64_t row, int32_t center) except -1 nogil:
    cdef double raw = 0
    if placement.options[row] == NULL and center != placement.labels[row]:
        offer_center(screen, placement, row, placement.labels[row])
    if find_option(placement, row, center) != NULL:
        return 0
    measure(screen.context, fetch(screen.context, placement.rows, 0, row, NULL, 1), &screen.float32.centers.points, NULL,
            &center, 1, &raw)
    return add_option(placement, row, center, raw)
