"""Putting rows at their cheapest centers under the present prices, and giving them options."""

from libc.math cimport fabs
from libc.stdint cimport uint64_t

from ..assign.priced_screen cimport CHUNK_ROWS, Choices, Wish, priced_weight
from ..runtime.arena cimport alloc, alloc_zeroed, new_pool, take
from ..runtime.context cimport count_swept_rows
from ..runtime.heap cimport Entry, heap_pop, heap_push
from .limits cimport count_sizes
from .options cimport CHOICES, Arrivals, Option, add_choices, find_option, offer_peers, raw_to

cdef enum:
    # After a poor flow one center can be the cheapest for nearly all rows, and each would have to be sent back. So a
    # placement admits to a center only a few rows more than the mean size over this, and then as many that gain most.
    ARRIVALS_SHARE = 5
    MIN_ARRIVALS = 8

cdef extern from *:
    # A row stays where it is unless another center is cheaper by this share of its cost and the prices. Less than that may
    # be only the rounding of the prices, and rows that tie would then move back and forth for ever.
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
    placement.moved, placement.typical_price = 0, 0
    for c in range(placement.k):
        placement.typical_price += fabs(screen.prices[c]) / placement.k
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
    count_sizes(placement.labels, n, placement.sizes, placement.k)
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
            if placement.margins[row] < 0:
                try_random_center(screen, placement, row, choices)
    offer_peers(screen, placement, count)
    return screen.context.check_interrupt()


cdef inline int take_in(Placement* placement, int32_t row, const Choices* choices, const double* prices) except -1 nogil:
    """Adds a row's choices to its options and moves it to the best, unless it has to wait."""
    cdef int32_t best = choices.center[0]
    cdef double gain = 0 if find_option(placement, row, best) != NULL else gain_of(placement, row, choices, prices)
    if gain > 0:
        if placement.arrivals[best].admitted == placement.max_arrivals:
            return keep_waiting(placement, &placement.arrivals[best], Entry(gain, row))
        placement.arrivals[best].admitted += 1
        placement.labels[row], placement.moved = best, placement.moved + 1
    return add_choices(placement, row, choices)


cdef inline double chosen_raw(const Choices* choices, int32_t center) noexcept nogil:
    """The raw distance to a center that is among a row's choices, as its present one always is."""
    cdef int i = 0
    while choices.center[i] != center:
        i += 1
    return choices.raw[i]


cdef inline double gain_of(const Placement* placement, int32_t row, const Choices* choices,
                           const double* prices) noexcept nogil:
    """How much cheaper a row's first choice is than its present center, or 0 if that may be only rounding."""
    cdef int32_t held = placement.labels[row], best = choices.center[0]
    if held == best:
        return 0
    cdef double weight = priced_weight(placement.rows, row)
    cdef double gain = weight * (chosen_raw(choices, held) - choices.raw[0]) + (prices[held] - prices[best])
    cdef double terms = weight * choices.raw[0] + fabs(prices[held]) + fabs(prices[best]) + placement.typical_price
    return gain if gain > STICKINESS * terms else 0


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


cdef int try_random_center(PricedScreen screen, Placement* placement, int32_t row, const Choices* choices) except -1 nogil:
    """Moves a waiting row to a center drawn at random, if that is cheaper than its present one. Its margin stays spent.

    Waiting rows may be copies of one another, so this does for them what `offer_peers` does for the others.
    """
    cdef Choices trial = choices[0]
    cdef int32_t held = placement.labels[row]
    trial.center[0], trial.center[1] = screen.context.random_bits() % <uint64_t>placement.k, held
    trial.count, trial.raw[0], trial.raw[1] = 2, raw_to(screen, placement, row, trial.center[0]), chosen_raw(choices, held)
    if gain_of(placement, row, &trial, screen.prices) > 0 and find_option(placement, row, trial.center[0]) == NULL:
        placement.labels[row], placement.moved = trial.center[0], placement.moved + 1
        add_choices(placement, row, &trial)
    return 0
