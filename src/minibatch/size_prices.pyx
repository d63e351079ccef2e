"""Size limits in the mini-batch search. Each center has a price, which is added to all distances from it.

The prices only bring the sizes near their limits. They are a start for the exact sweep, which meets them.
"""

from libc.math cimport INFINITY

from .minibatch_tuning cimport MAX_OVERFILL, SCALE_STEP


cdef void adjust_price(SizePrices* limits, int c, const km_choice* outcomes, const int32_t* members, int count,
                       double expected, double step) noexcept nogil:
    """Raises the price of a cluster that is too large, and lowers that of one too small. Within its limits, it goes to 0.

    `members` are its rows in this batch, of which a cluster of the mean size has `expected`. The least of their regrets
    shows how densely they lie at its border, and so how far the price must move.
    """
    cdef double least = INFINITY, total = 0, fill = count / expected, price = limits.prices[c]
    cdef int i
    for i in range(count):
        least, total = min(least, outcomes[members[i]].regret), total + outcomes[members[i]].regret
    if count:
        limits.scales[c] += SCALE_STEP * (min(least * count, total / count) - limits.scales[c])
    cdef double rate = step * limits.scales[c]
    limits.prices[c] = (max(price + rate * min(fill - limits.band.most, MAX_OVERFILL), 0)
                        + min(price + rate * min(fill - limits.band.least, MAX_OVERFILL), 0))
