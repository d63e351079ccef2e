"""Greedy k-means++: each new center is the best of a few trial rows, drawn with chances in proportion to their cost."""

cimport cython
from libc.math cimport M_E
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..assign.centering cimport choose_centering
from ..assign.screen_choice cimport new_float32_screen, screens_seeding
from ..data.centers cimport center_at, new_centers
from ..data.metric cimport raw_of
from ..data.reader cimport fetch, read_row
from ..data.referee cimport measure, points_from, raw_between, update_norm
from ..runtime.arena cimport Memory, Scope, alloc, alloc_each, alloc_zeroed, close_scope, memory_of, open_scope
from ..runtime.arithmetic cimport HUGE
from ..runtime.context cimport reach_step
from ..runtime.kernels cimport KM_BATCH, KM_GAIN_SHIFT, KM_TILE, km_batch, km_points
from .weighted_sampler cimport SAMPLER_CHUNK, draw_rows, open_sampler, update_total

cdef enum:
    MAX_TRIALS = 16  # each has a bit in `improved`
    PITCH = KM_BATCH + KM_TILE  # between one trial's distances to a batch and the next one's
    TILE_VALUES = 2048  # so many transposed values stay in the first-level cache
    TILE_ROWS = 16  # rows are transposed in multiples of this
    REACH_ROWS = 256  # with this many rows for each center, the triangle inequality saves more than it costs

cdef extern from *:
    const double REACH_SLACK "1e-9"  # far more than the rounding error of a raw distance


cdef KMeansPlusPlus new_kmeans_plusplus(Context context, Centers centers):
    cdef KMeansPlusPlus seeder = KMeansPlusPlus.__new__(KMeansPlusPlus)
    cdef int trials = 2  # it becomes 2 + ln k, rounded down, without the C library's `log`, which varies by platform
    cdef double k = centers.k
    while k >= M_E and trials < MAX_TRIALS:
        k, trials = k / M_E, trials + 1
    seeder.context, seeder.rows, seeder.centers = context, centers.rows, centers
    seeder.trials = new_centers(context, centers.rows, trials, False)
    if screens_seeding(centers.rows, centers.k - 1, trials):
        seeder.screen = new_float32_screen(context, seeder.trials)
    return seeder


@cython.no_gc
cdef class KMeansPlusPlus:
    cdef int seed(self, int32_t* owner) except -1 nogil:
        """Places all centers. `owner` is scratch, with an entry for each row."""
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int64_t drawn[MAX_TRIALS]
        cdef double cycles = self.rows.n * (4 + self.rows.d / 4.0)
        cdef int k = self.centers.k, trials, c, t
        allocate(self)
        self.owner = owner
        for c in range(k):
            reach_step(self.context, c)
            self.center, self.winner, trials = c, 0, self.trials.k if c else 1
            if not draw_rows(self.context, &self.sampler, trials, drawn):  # every row lies on a center
                for t in range(c, k):
                    self.centers.place(t, center_at(self.centers, 0))
                break
            for t in range(trials):
                read_row(self.context, self.rows, 0, drawn[t], center_at(self.trials, t))
                update_norm(self.context, self.rows, &self.trials.points, t)
            if c:
                find_reach(self)
                if screens_seeding(self.rows, c, trials):
                    self.screen.prepare(self.screen.centering, True)
                self.context.parallel_for(trial_task, <void*>self, self.rows.n, SAMPLER_CHUNK, cycles * trials / 2)
                self.winner = best_trial(self)
            self.centers.place(c, center_at(self.trials, self.winner))
            if c < k - 1:
                self.context.parallel_for(adopt_task, <void*>self, self.rows.n, SAMPLER_CHUNK, cycles / (1 + c / 8.0))
        close_scope(&scope)
        return 0


cdef int allocate(KMeansPlusPlus seeder) except -1 nogil:
    cdef Memory* memory = memory_of(&seeder.context.arena, <void*>seeder, sizeof(KMeansPlusPlus))
    cdef int64_t transposed = max(<int64_t>TILE_VALUES, TILE_ROWS * seeder.rows.longest)
    open_sampler(seeder.context, &seeder.sampler, seeder.rows, memory)
    seeder.trials.allocate(NULL)
    if seeder.screen is not None:
        seeder.screen.reserve(choose_centering(seeder.context, seeder.rows, memory), 0, 1)
    seeder.reach = <double*>alloc_zeroed(memory, seeder.centers.k, sizeof(double))
    seeder.savings = <double*>alloc(memory, seeder.sampler.chunks * MAX_TRIALS, sizeof(double))
    seeder.improved = <int32_t*>alloc(memory, seeder.rows.n, sizeof(int32_t))
    seeder.n_improved = <int*>alloc(memory, seeder.sampler.chunks, sizeof(int))
    seeder.scratch = <double**>alloc_each(memory, seeder.context.threads, seeder.trials.k * PITCH + transposed,
                                          sizeof(double))
    return 0


cdef void find_reach(KMeansPlusPlus seeder) noexcept nogil:
    """Sets each center's reach, which is half its distance to the nearest trial, or 0 if measuring that would not pay.

    By the triangle inequality, no trial can win a row that lies within that reach of its own center.
    """
    cdef double half = raw_of(seeder.rows.metric, 0.5) * (1 - REACH_SLACK), nearest
    cdef int c, t
    memset(seeder.reach, 0, seeder.center * sizeof(double))
    if seeder.rows.n >= REACH_ROWS * <int64_t>seeder.center and not seeder.rows.sparse:
        for c in range(seeder.center):
            nearest = HUGE
            for t in range(seeder.trials.k):
                nearest = min(nearest, raw_between(seeder.context, seeder.rows, center_at(seeder.centers, c),
                                                   center_at(seeder.trials, t)))
            seeder.reach[c] = half * nearest


cdef int best_trial(KMeansPlusPlus seeder) noexcept nogil:
    cdef double total[MAX_TRIALS]
    cdef int64_t chunk
    cdef int best = 0, t
    memset(total, 0, sizeof(total))
    for chunk in range(seeder.sampler.chunks):
        for t in range(seeder.trials.k):
            total[t] += seeder.savings[chunk * MAX_TRIALS + t]
    for t in range(seeder.trials.k):
        if total[t] > total[best]:
            best = t
    return best


cdef void trial_task(Context context, void* seeder, int64_t start, int64_t end, int thread) noexcept nogil:
    try_chunk(context, <KMeansPlusPlus>seeder, start, end, thread)


cdef void try_chunk(Context context, KMeansPlusPlus seeder, int64_t start, int64_t end, int thread) noexcept nogil:
    """Adds up what each trial would save on a chunk, and lists the rows that some trial would win."""
    cdef const double* mass = seeder.sampler.mass + start
    cdef const double* weight = seeder.rows.weight + start if seeder.rows.weight != NULL else NULL
    cdef double* raw = seeder.scratch[thread]
    cdef int32_t picks[SAMPLER_CHUNK + KM_TILE]
    cdef int32_t* improved = seeder.improved + start
    cdef km_batch* batch
    cdef int64_t chunk = start // SAMPLER_CHUNK, done = 0
    cdef double* savings = seeder.savings + chunk * MAX_TRIALS
    cdef int64_t count = context.kernels.list_beyond_reach(mass, seeder.owner + start, seeder.reach, end - start, picks)
    if screens_seeding(seeder.rows, seeder.center, seeder.trials.k):
        count = seeder.screen.keep_within(thread, start, picks, count, mass)
    memset(savings, 0, MAX_TRIALS * sizeof(double))
    while done < count:
        batch = fetch(context, seeder.rows, thread, start, picks + done, count - done)
        measure_trials(context, seeder.trials, batch, raw)
        improved += context.kernels.sum_savings(raw, PITCH, seeder.trials.k, picks + done, batch.count, mass, weight,
                                                seeder.sampler.totals[chunk], savings, improved)
        done += batch.count
    seeder.n_improved[chunk] = improved - (seeder.improved + start)


cdef void measure_trials(Context context, Centers trials, const km_batch* batch, double* raw) noexcept nogil:
    """Writes the raw distance from row i to trial t at raw[t * PITCH + i]. Dense rows are transposed behind those."""
    cdef double* columns = raw + trials.k * PITCH
    cdef int size = max(1, TILE_VALUES // batch.d // TILE_ROWS) * TILE_ROWS, done = 0, t
    cdef km_batch part = batch[0]
    cdef km_points trial
    if batch.sparse != NULL:
        for t in range(trials.k):
            trial = points_from(&trials.points, t)
            context.kernels.measure(batch, &trial, NULL, NULL, batch.count, raw + t * PITCH)
        return
    while done < batch.count:
        part.row, part.count = batch.row + done, min(size, batch.count - done)
        part.inverse_norm = batch.inverse_norm + done if batch.inverse_norm != NULL else NULL
        context.kernels.transpose(&part, columns)
        context.kernels.tabulate(columns, part.count, batch.d, &trials.points, trials.k, raw + done, PITCH)
        done += size


cdef void adopt_task(Context context, void* seeder, int64_t start, int64_t end, int thread) noexcept nogil:
    adopt_chunk(context, <KMeansPlusPlus>seeder, start, end, thread)


cdef void adopt_chunk(Context context, KMeansPlusPlus seeder, int64_t start, int64_t end, int thread) noexcept nogil:
    """Gives the new center the rows that it wins. The first center gets every row of positive weight."""
    cdef double* mass = seeder.sampler.mass + start
    cdef int32_t* owner = seeder.owner + start
    cdef const int32_t* improved = seeder.improved + start
    cdef km_points winner = points_from(&seeder.trials.points, seeder.winner)
    cdef int32_t center = seeder.center, bit = KM_GAIN_SHIFT + seeder.winner
    cdef double raw[KM_BATCH]
    cdef int32_t picks[SAMPLER_CHUNK + KM_TILE]
    cdef int64_t count = 0, done = 0, size, i
    cdef km_batch* batch
    if center == 0:
        memset(owner, 0, (end - start) * sizeof(int32_t))
        count = context.kernels.list_beyond_reach(mass, owner, seeder.reach, end - start, picks)
    else:
        for i in range(seeder.n_improved[start // SAMPLER_CHUNK]):
            picks[count] = improved[i] % (1 << KM_GAIN_SHIFT)
            count += improved[i] >> bit & 1
    while done < count:
        batch = fetch(context, seeder.rows, thread, start, picks + done, count - done)
        size = batch.count
        measure(context, batch, &winner, NULL, NULL, size, raw)
        for i in range(size):
            mass[picks[done + i]], owner[picks[done + i]] = raw[i], center
        done += size
    if count:
        update_total(context, &seeder.sampler, start // SAMPLER_CHUNK)
