"""The last passes of the mini-batch search under size limits, in which centers and prices settle together."""

from libc.string cimport memset

from ..runtime.arena cimport alloc_zeroed
from ..runtime.context cimport begin_phase, reach_step
from .batches cimport run_batch
from .center_moves cimport move_centers
from .clusters cimport Clusters
from .minibatch_tuning cimport (BATCHES_PER_ROUND, FIRST_PRICED_STEP, LAST_PRICED_STEP, MAX_MISFIT, PRICED_BATCHES,
                                PRICED_MOVES_SHARE, PRICED_MOVE_FACTOR)
from .short_lists cimport renew_lists
from .size_prices cimport SizePrices


cdef int balance(Context context, Batches* batches, int batch_rows, int searched, SizeBand band, double* prices,
                 Memory* memory) except -1 nogil:
    """Goes on after a search of `searched` batches. Returns whether the sizes have come near the band.

    The prices end in the units of raw distances.
    """
    cdef int k = batches.clusters.k, total = <int>(PRICED_BATCHES * searched), batch, c
    cdef SizePrices* limits = &batches.clusters.limits
    limits.band, limits.prices = band, <double*>memset(prices, 0, k * sizeof(double))
    limits.scales = <double*>alloc_zeroed(memory, k, sizeof(double))
    begin_phase(context, b"balancing", total, 0)
    for batch in range(total):
        reach_step(context, batch)
        if batch % BATCHES_PER_ROUND == 0:
            if batch < PRICED_MOVES_SHARE * total:
                move_centers(context, batches, PRICED_MOVE_FACTOR)
            renew_lists(context, batches.lists)
        run_batch(context, batches, batch_rows, FIRST_PRICED_STEP + (LAST_PRICED_STEP - FIRST_PRICED_STEP) * batch / total)
    for c in range(k):
        prices[c] = prices[c] / batches.rows.unit / batches.rows.unit
    return misfit(batches.clusters) < MAX_MISFIT


cdef double misfit(const Clusters* clusters) noexcept nogil:
    """The share of the rows that would have to move, by the running averages."""
    cdef double over = 0, under = 0, fill
    cdef int c
    for c in range(clusters.k):
        fill = clusters.running[c].weight * clusters.k / clusters.rows.n
        over, under = over + max(fill - clusters.limits.band.most, 0), under + max(clusters.limits.band.least - fill, 0)
    return max(over, under) / clusters.k
