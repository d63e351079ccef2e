"""A row's options under size limits: the few other centers that would cost it little more than its own.

Most rows lie far from any border and have none. A row's margin says how much prices may change before a center that is not
among its options could be the cheapest. No option is ever cheaper than the row's present center.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ..data.reader cimport fetch
from ..data.referee cimport measure
from ..runtime.arena cimport alloc, take
from ..runtime.arithmetic cimport hash64
from ..runtime.context cimport poll_interrupt
from .limits cimport force_limits


cdef int add_choices(Placement* placement, int32_t row, const Choices* choices) except -1 nogil:
    cdef bint fresh = placement.options[row] == NULL
    cdef int i
    for i in range(choices.count):
        if fresh or find_option(placement, row, choices.center[i]) == NULL:
            add_option(placement, row, choices.center[i], choices.raw[i])
    return 0


cdef inline int add_option(Placement* placement, int64_t row, int32_t center, double raw) except -1 nogil:
    cdef Option* option = <Option*>take(&placement.pool, sizeof(Option))
    option[0] = Option(raw, placement.options[row], center)
    placement.options[row] = option
    return 0


cdef int offer_sizes(PricedScreen screen, Placement* placement, Limits limits) except -1 nogil:
    """Makes sure that the options allow sizes within the limits, by adding arbitrary ones."""
    cdef int64_t n = placement.rows.n, row
    cdef int32_t* forced = <int32_t*>alloc(placement.pool.memory, n, sizeof(int32_t))
    force_limits(screen.context, limits, <int32_t*>memcpy(forced, placement.labels, n * sizeof(int32_t)), n, placement.k)
    for row in range(n):
        if forced[row] != placement.labels[row]:
            offer_center(screen, placement, row, forced[row])
        poll_interrupt(screen.context, row)
    return 0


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


cdef double raw_to(PricedScreen screen, const Placement* placement, int64_t row, int32_t center) noexcept nogil:
    cdef double raw = 0
    measure(screen.context, fetch(screen.context, placement.rows, 0, row, NULL, 1), &screen.float32.centers.points, NULL,
            &center, 1, &raw)
    return raw


cdef int offer_center(PricedScreen screen, Placement* placement, int64_t row, int32_t center) except -1 nogil:
    if placement.options[row] == NULL and center != placement.labels[row]:
        offer_center(screen, placement, row, placement.labels[row])
    if find_option(placement, row, center) == NULL:
        add_option(placement, row, center, raw_to(screen, placement, row, center))
    return 0
