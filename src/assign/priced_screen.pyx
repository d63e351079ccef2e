"""Finding a row's cheapest centers when each center has a price, as under size limits.

A row's *value* for a center is its weight times its raw distance, plus the price. The choices depend only on the referee's
distances. kernels/assign/priced_candidates.h rules out the centers that need not be measured.
"""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite

from ..data.errors cimport raise_nonfinite
from ..data.metric cimport correct_zero_row, uses_l1
from ..data.reader cimport fetch
from ..data.referee cimport is_nearer, measure
from ..data.rows cimport all_weigh_one, weight_factor, weight_of
from ..runtime.arena cimport Memory, alloc, memory_of
from ..runtime.arithmetic cimport clamp, round_up
from ..runtime.context cimport set_flag
from ..runtime.kernels cimport KM_MAX_INVERSE_WEIGHT, KM_MAX_PRICE, KM_TILE, km_batch, km_candidates_pitch, km_pricing
from ..runtime.tuning cimport CYCLES_PER_TASK
from .centering cimport BOUND_SLACK
from .float32_screen cimport Float32Scratch, tile_rows
from .screen cimport sweep_cycles
from .screen_choice cimport allocate_for_ranking, new_float32_screen

cdef enum:
    ROW_CYCLES = 60  # what choosing costs beside the screen
    MAX_TILES_PER_TASK = 32

cdef extern from *:
    # A row without weight counts as having this share of the largest. So it takes the lowest price and, among centers with
    # the price 0, the nearest.
    const double LEAST_WEIGHT "1e-100"


cdef struct Choosing:
    void* screen
    const Wish* wish
    int64_t start
    const int32_t* picks
    Choices* out


cdef PricedScreen new_priced_screen(Context context, Centers centers):
    cdef PricedScreen screen = PricedScreen.__new__(PricedScreen)
    screen.context, screen.float32 = context, new_float32_screen(context, centers)
    return screen


cdef double priced_weight(const Rows* rows, int64_t row) noexcept nogil:
    """A row's weight in its values. The largest is 1."""
    return max(weight_of(rows, row) * weight_factor(rows), LEAST_WEIGHT)


@cython.no_gc
cdef class PricedScreen:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(PricedScreen))
        cdef int64_t size = 2 * round_up(self.float32.centers.k, KM_TILE), i
        self.packed_prices = <float*>alloc(memory, size, sizeof(float))
        for i in range(size):
            self.packed_prices[i] = INFINITY
        return allocate_for_ranking(self.float32, self.float32.rows.n, KM_MAX_CHOICES, memory)

    cdef int pack_centers(self) except -1 nogil:
        return self.float32.prepare(self.float32.centering, True)

    cdef void set_prices(self, const double* prices) noexcept nogil:
        """Call this again whenever a price has changed."""
        cdef int64_t k = self.float32.centers.k, c
        cdef float* low = self.packed_prices
        cdef float* high = low + round_up(k, KM_TILE)
        cdef double price
        self.prices = prices
        for c in range(k if self.float32.centering != NULL else 0):
            price = to_packed(self, prices[c])
            low[c] = min(price - fabs(price) * BOUND_SLACK, KM_MAX_PRICE) if price > -KM_MAX_PRICE else -INFINITY
            high[c] = max(price + fabs(price) * BOUND_SLACK, -KM_MAX_PRICE) if price < KM_MAX_PRICE else INFINITY

    cdef int choose(self, const Wish* wish, int64_t start, const int32_t* picks, int64_t count,
                    Choices* out) except -1 nogil:
        """Writes the choices of `count` rows, which are row start + picks[i] or, without `picks`, row start + i."""
        cdef Choosing job = Choosing(<void*>self, wish, start, picks, out)
        cdef double cycles = ROW_CYCLES + sweep_cycles(wish.rows.longest, self.float32.centers.k)
        cdef int64_t tiles = clamp(<int64_t>(CYCLES_PER_TASK / cycles / KM_TILE), 1, MAX_TILES_PER_TASK)
        self.context.parallel_for(choose_task, &job, count, KM_TILE * tiles, count * cycles)
        return raise_nonfinite(self.context, wish.rows) if self.nonfinite else 0


cdef void choose_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Choosing* job = <Choosing*>data
    while start < end:
        start += choose_for_tile(<PricedScreen>job.screen, job.wish, thread, job.start + (0 if job.picks else start),
                                 job.picks + start if job.picks else NULL, end - start, job.out + start)


cdef int choose_for_tile(PricedScreen screen, const Wish* wish, int thread, int64_t start, const int32_t* picks,
                         int64_t count, Choices* out) noexcept nogil:
    """Chooses for the first of the rows that `fetch` would give, up to a tile of them. Returns for how many."""
    cdef Float32Scratch* scratch = &screen.float32.scratch[thread]
    cdef km_batch* batch = fetch(screen.context, wish.rows, thread, start, picks,
                                 min(<int64_t>tile_rows(screen.context, wish.rows), count))
    cdef int64_t k = screen.float32.centers.k, pitch = km_candidates_pitch(k), row, i
    cdef bint plain = all_weigh_one(wish.rows)
    cdef double weights[KM_TILE]
    cdef int counts[KM_TILE]
    cdef int32_t held
    for i in range(KM_TILE):
        weights[i] = 1 if plain or i >= batch.count else priced_weight(wish.rows, start + (picks[i] if picks else i))
    if screen.float32.centering != NULL:
        list_candidates(screen, wish, thread, batch, weights, counts)
    else:
        for i in range(k):
            scratch.candidates[i] = i
        for i in range(batch.count):
            counts[i], pitch = k, 0
    for i in range(batch.count):
        row = start + (picks[i] if picks else i)
        held = wish.labels[row] if wish.labels != NULL else -1
        out[i].count, out[i].center[0], out[i].margin = 1, scratch.candidates[i * pitch], wish.reach
        if counts[i] > 1 or k == 1 or (held >= 0 and held != out[i].center[0]):
            screen.context.kernels.measure_row(batch, i, &screen.float32.centers.points, scratch.candidates + i * pitch,
                                               counts[i], scratch.raw)
            correct_zero_row(batch, i, scratch.raw, counts[i])
            rank_candidates(screen, wish, weights[i], scratch.candidates + i * pitch, scratch.raw, counts[i], out + i)
            add_held(screen, batch, i, held, out + i)
    return batch.count


cdef inline double to_packed(PricedScreen screen, double value) noexcept nogil:
    """Converts a raw distance. It multiplies twice, because the square of the factor may be out of range."""
    cdef double factor = screen.float32.centering.factor
    return value * factor if uses_l1(screen.float32.rows.metric) else value * factor * factor


cdef inline void list_candidates(PricedScreen screen, const Wish* wish, int thread, const km_batch* batch,
                                 const double* weights, int* counts) noexcept nogil:
    cdef km_pricing pricing
    cdef int i
    pricing.low, pricing.high = screen.packed_prices, screen.packed_prices + round_up(screen.float32.centers.k, KM_TILE)
    pricing.reach = to_packed(screen, wish.reach)
    for i in range(KM_TILE):
        pricing.inverse_weight[i] = min(1 / weights[i], KM_MAX_INVERSE_WEIGHT)
    screen.float32.list_candidates(thread, batch, &pricing, wish.n, counts)


cdef inline void rank_candidates(PricedScreen screen, const Wish* wish, double weight, const int32_t* candidates,
                                 const double* raw, int count, Choices* out) noexcept nogil:
    """Keeps the cheapest candidates that are within reach. Of equal ones, the center of lower rank comes first."""
    cdef const int32_t* rank = screen.float32.centers.rank
    cdef double values[KM_MAX_CHOICES + 1]
    cdef double value
    cdef int kept = 0, at, i
    values[0] = INFINITY
    for i in range(count):
        value, at = weight * raw[i] + screen.prices[candidates[i]], kept
        while at and is_nearer(value, candidates[i], values[at - 1], out.center[at - 1], rank):
            values[at], out.center[at], out.raw[at] = values[at - 1], out.center[at - 1], out.raw[at - 1]
            at -= 1
        values[at], out.center[at], out.raw[at] = value, candidates[i], raw[i]
        kept = min(kept + 1, wish.n)
    if not isfinite(values[0]):
        set_flag(&screen.nonfinite)
    while kept > 1 and not values[kept - 1] - values[0] < wish.reach:
        kept -= 1
    out.count = kept
    if kept == screen.float32.centers.k:
        out.margin = INFINITY
    elif kept == wish.n > 1:
        out.margin = values[kept - 1] - values[0]


cdef inline void add_held(PricedScreen screen, const km_batch* batch, int32_t row, int32_t held,
                          Choices* out) noexcept nogil:
    cdef int i
    for i in range(out.count):
        if out.center[i] == held:
            return
    if held >= 0:
        measure(screen.context, batch, &screen.float32.centers.points, &row, &held, 1, &out.raw[out.count])
        out.center[out.count] = held
        out.count += 1
