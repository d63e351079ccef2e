"""Greedy k-means++: each new center is the best of a few rows, drawn with chances in proportion to their cost."""

cimport cython
from libc.math cimport INFINITY, M_E
from libc.string cimport memcpy, memset

from .arena cimport Memory, Scope, close_scope, memory_of, open_scope, take, zeros
from .centers cimport center_at, centers_for
from .distance cimport between, measure
from .frame cimport choose_frame
from .kernels cimport KM_BATCH, KM_GAIN_SHIFT, KM_TILE, km_batch, km_points, round_up
from .lottery cimport CHUNK, draw_rows, open_lottery, recount
from .rows cimport from_point
from .tuning cimport MOST_SCREENED_COLUMNS, SEEDING_SCREEN_COLUMNS

cdef enum:
    MOST_TRIALS = 16  # a bit each in `gains`
    PITCH = KM_BATCH + KM_TILE
    TILE_VALUES = 2048  # transposed rows stay in the first-level cache


cdef PlusPlus plusplus_for(Centers centers):
    cdef PlusPlus seeder = PlusPlus.__new__(PlusPlus)
    seeder.rows, seeder.centers, seeder.trials = centers.rows, centers, centers_for(centers.rows)
    if SEEDING_SCREEN_COLUMNS <= centers.rows.longest <= MOST_SCREENED_COLUMNS:
        seeder.screen = TileScreen.__new__(TileScreen)
        seeder.screen.rows, seeder.screen.centers = centers.rows, seeder.trials
    return seeder


@cython.final
@cython.no_gc
cdef class PlusPlus:
    cdef int seed(self, int32_t* owner) except -1 nogil:
        """`owner` is scratch, with an entry for each row."""
        cdef Scope scope = open_scope(&self.rows.run.arena)
        cdef int64_t drawn[MOST_TRIALS]
        cdef double cycles = self.rows.n * (4 + self.rows.d / 4.0)
        cdef int k = self.centers.k, c, t
        allocate(self)
        self.owner = owner
        for c in range(k):
            self.center, self.winner = c, 0
            if not draw_rows(&self.lottery, self.rows, self.trials.k if c else 1, drawn):
                for t in range(c, k):  # every row lies on a center
                    self.centers.place(t, center_at(self.centers, 0))
                break
            for t in range(self.trials.k if c else 1):
                self.rows.read(0, drawn[t], center_at(self.trials, t))
                self.rows.renew(&self.trials.points, t)
            if c:
                find_reach(self)
                if screening(self):
                    self.screen.refresh()
                self.rows.run.spread(trial_task, <void*>self, self.lottery.chunks, cycles * self.trials.k / 2)
                self.winner = best_trial(self)
            self.centers.place(c, center_at(self.trials, self.winner))
            if c < k - 1:
                self.rows.run.spread(adopt_task, <void*>self, self.lottery.chunks, cycles / (1 + c / 8.0))
        close_scope(&scope)
        return 0


cdef int trials_for(double k) noexcept nogil:
    """2 + ln k, rounded down."""
    cdef int trials = 2
    while k >= M_E and trials < MOST_TRIALS:
        k, trials = k / M_E, trials + 1
    return trials


cdef int allocate(PlusPlus seeder) except -1 nogil:
    cdef Memory* memory = memory_of(&seeder.rows.run.arena, <void*>seeder, sizeof(PlusPlus))
    cdef int trials = trials_for(seeder.centers.k)
    open_lottery(&seeder.lottery, seeder.rows, memory)
    seeder.trials.allocate(trials)
    seeder.center = seeder.centers.k - 1
    if screening(seeder):
        choose_frame(seeder.rows, &seeder.frame, memory)
        seeder.screen.allocate(&seeder.frame, 0, 0, 1)
    seeder.reach = <double*>zeros(memory, seeder.centers.k, sizeof(double))
    seeder.savings = <double*>take(memory, seeder.lottery.chunks * MOST_TRIALS, sizeof(double))
    seeder.gains = <int32_t*>take(memory, seeder.rows.n + 1, sizeof(int32_t))
    seeder.n_gains = <int*>take(memory, seeder.lottery.chunks, sizeof(int))
    seeder.scratch_size = trials * PITCH + round_up(max(<int64_t>TILE_VALUES, 16 * seeder.rows.longest), 8)
    seeder.scratch = <double*>take(memory, seeder.rows.run.threads * seeder.scratch_size, sizeof(double))
    return 0


cdef inline bint screening(PlusPlus seeder) noexcept nogil:
    """A trial wins about one row in as many as there are centers, so at first a screen would let most rows through."""
    return seeder.screen is not None and seeder.center > seeder.trials.k


cdef void find_reach(PlusPlus seeder) noexcept nogil:
    """A trial is no nearer to a row that lies within half the trial's distance of the row's own center."""
    cdef double half = (0.5 if seeder.rows.metric.manhattan else 0.25) * (1 - 1e-9), nearest
    cdef bint worthwhile = seeder.rows.n >= 256 * <int64_t>seeder.center and not seeder.rows.sparse
    cdef int c, t
    for c in range(seeder.center):
        nearest = INFINITY if worthwhile else 0
        for t in range(seeder.trials.k if worthwhile else 0):
            nearest = min(nearest, between(seeder.rows, center_at(seeder.centers, c), center_at(seeder.trials, t)))
        seeder.reach[c] = half * min(nearest, 1e308)


cdef int best_trial(PlusPlus seeder) noexcept nogil:
    cdef double total[MOST_TRIALS]
    cdef int64_t chunk
    cdef int best = 0, t
    memset(total, 0, sizeof(total))
    for chunk in range(seeder.lottery.chunks):
        for t in range(seeder.trials.k):
            total[t] += seeder.savings[chunk * MOST_TRIALS + t]
    for t in range(seeder.trials.k):
        if total[t] > total[best]:
            best = t
    return best


cdef void trial_task(void* seeder, int64_t chunk, int thread) noexcept nogil:
    try_chunk(<PlusPlus>seeder, chunk, thread)


cdef void try_chunk(PlusPlus seeder, int64_t chunk, int thread) noexcept nogil:
    """Adds up what each trial would save on a chunk, and lists the rows that would gain."""
    cdef int64_t start = chunk * CHUNK, count, done = 0
    cdef const double* mass = seeder.lottery.mass + start
    cdef const double* weight = seeder.rows.weight + start if seeder.rows.weight != NULL else NULL
    cdef double* offered = seeder.scratch + thread * seeder.scratch_size
    cdef double savings[MOST_TRIALS]
    cdef int32_t picks[CHUNK + KM_TILE]
    cdef int32_t* gains = seeder.gains + start
    cdef km_batch* batch
    count = seeder.rows.run.kernels.beyond(mass, seeder.owner + start, seeder.reach,
                                           min(<int64_t>CHUNK, seeder.rows.n - start), picks)
    if screening(seeder):
        count = seeder.screen.within(thread, start, picks, count, mass)
    memset(savings, 0, MOST_TRIALS * sizeof(double))
    while done < count:
        batch = seeder.rows.fetch(thread, start, picks + done, min(<int64_t>seeder.rows.capacity, count - done))
        measure_trials(seeder, batch, offered, offered + seeder.trials.k * PITCH)
        gains += seeder.rows.run.kernels.gains(offered, PITCH, seeder.trials.k, picks + done, batch.count, mass, weight,
                                               seeder.lottery.totals[chunk], savings, gains)
        done += batch.count
    memcpy(seeder.savings + chunk * MOST_TRIALS, savings, MOST_TRIALS * sizeof(double))
    seeder.n_gains[chunk] = gains - (seeder.gains + start)


cdef void measure_trials(PlusPlus seeder, const km_batch* batch, double* offered, double* columns) noexcept nogil:
    cdef int size = max(16, TILE_VALUES // batch.d // 16 * 16), done = 0
    cdef km_batch part = batch[0]
    cdef km_points trial
    if seeder.rows.sparse:
        for done in range(seeder.trials.k):
            trial = from_point(&seeder.trials.points, done)
            seeder.rows.run.kernels.measure(batch, &trial, NULL, NULL, batch.count, offered + done * PITCH)
        return
    while done < batch.count:
        part.row, part.count = batch.row + done, min(size, batch.count - done)
        part.unit = batch.unit + done if batch.unit != NULL else NULL
        seeder.rows.run.kernels.transpose(&part, columns)
        seeder.rows.run.kernels.tabulate(columns, part.count, batch.d, &seeder.trials.points, seeder.trials.k,
                                         offered + done, PITCH)
        done += size


cdef void adopt_task(void* seeder, int64_t chunk, int thread) noexcept nogil:
    adopt_chunk(<PlusPlus>seeder, chunk, thread)


cdef void adopt_chunk(PlusPlus seeder, int64_t chunk, int thread) noexcept nogil:
    """Hands the winner the rows that gain by it; the first center gets every row that weighs anything."""
    cdef int64_t start = chunk * CHUNK, size = min(<int64_t>CHUNK, seeder.rows.n - start), count = 0, done = 0, i
    cdef double* mass = seeder.lottery.mass + start
    cdef int32_t* owner = seeder.owner + start
    cdef const int32_t* gains = seeder.gains + start
    cdef km_points winner = from_point(&seeder.trials.points, seeder.winner)
    cdef int32_t center = seeder.center, bit = KM_GAIN_SHIFT + seeder.winner
    cdef double raw[KM_BATCH]
    cdef int32_t picks[CHUNK + KM_TILE]
    cdef km_batch* batch
    if center == 0:
        memset(owner, 0, size * sizeof(int32_t))
        count = seeder.rows.run.kernels.beyond(mass, owner, seeder.reach, size, picks)
    else:
        for i in range(seeder.n_gains[chunk]):
            picks[count] = gains[i] % (1 << KM_GAIN_SHIFT)
            count += gains[i] >> bit & 1
    while done < count:
        size = min(<int64_t>seeder.rows.capacity, count - done)
        batch = seeder.rows.fetch(thread, start, picks + done, size)
        measure(seeder.rows, batch, &winner, NULL, NULL, size, raw)
        for i in range(size):
            mass[picks[done + i]], owner[picks[done + i]] = raw[i], center
        done += size
    if count:
        recount(&seeder.lottery, seeder.rows, chunk)
