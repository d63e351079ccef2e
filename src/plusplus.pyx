"""Greedy k-means++: each new center is the best of a few rows, drawn with chances in proportion to their cost."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memset

from .centers cimport center_at
from .distance cimport between, measure
from .kernels cimport KM_TILE, km_batch, km_points, round_up
from .lottery cimport CHUNK, Lottery, draw_rows, open_lottery, recount
from .rows cimport Rows
from .run cimport Allocation

cdef enum:
    MOST_TRIALS = 16  # a bit each in Gain.trials
    BATCH = 256  # at least any batch's capacity
    PITCH = BATCH + KM_TILE
    TILE_VALUES = 2048  # transposed rows stay in the first-level cache


# A row of a chunk, and the trials that are nearer to it than its center is.
cdef struct Gain:
    uint16_t row
    uint16_t trials


cdef struct Seeding:
    void* rows
    Lottery lottery  # each row's mass is its raw distance to the nearest center so far
    int32_t* owner  # that center
    double* reach  # a row with no more mass than its owner's reach cannot be nearer to any trial
    km_points points  # the trials
    int trials
    int winner, center  # the trial to adopt, and its number as a center
    double* savings  # for each chunk and trial
    Gain* gains  # a chunk's list starts at its first row
    int* n_gains
    double* scratch
    int64_t scratch_size


cdef int seed_plusplus(Centers centers, int32_t* owner) except -1 nogil:
    """`owner` is scratch, with an entry for each row."""
    cdef Allocation* mark = centers.rows.run.mark()
    cdef Seeding state
    cdef int64_t drawn[MOST_TRIALS]
    cdef int trials = min(<int>MOST_TRIALS, 2 + <int>log(centers.k)), t
    cdef double cycles = centers.rows.n * (4 + centers.rows.d / 4.0)
    allocate(&state, centers.rows, centers.k, owner)
    for state.center in range(centers.k):
        state.trials, state.winner = (trials if state.center else 1), 0
        if not draw_rows(&state.lottery, centers.rows, state.trials, drawn):
            repeat_centers(centers, state.center)  # every row lies on a center
            break
        for t in range(state.trials):
            centers.rows.read(0, drawn[t], state.points.values + t * state.points.stride)
        if state.center:
            find_reach(&state, centers)
            centers.rows.run.spread(trial_task, &state, state.lottery.chunks, cycles * state.trials / 2)
            state.winner = best_trial(&state)
        centers.place(state.center, state.points.values + state.winner * state.points.stride)
        if state.center < centers.k - 1:
            centers.rows.run.spread(adopt_task, &state, state.lottery.chunks, cycles / (1 + state.center / 8.0))
    centers.rows.run.release(mark)
    return 0


cdef int allocate(Seeding* state, Rows rows, int k, int32_t* owner) except -1 nogil:
    open_lottery(&state.lottery, rows)
    state.rows, state.owner = <void*>rows, owner
    state.reach = <double*>rows.run.take(k, sizeof(double))
    state.points = rows.points(<double*>rows.run.take(MOST_TRIALS * rows.stride, sizeof(double)))
    state.savings = <double*>rows.run.take(state.lottery.chunks * MOST_TRIALS, sizeof(double))
    state.gains = <Gain*>rows.run.take(rows.n + 1, sizeof(Gain))
    state.n_gains = <int*>rows.run.take(state.lottery.chunks, sizeof(int))
    state.scratch_size = (MOST_TRIALS + 3) * PITCH + round_up(max(<int64_t>TILE_VALUES, 16 * rows.d), 8)
    state.scratch = <double*>rows.run.take(rows.run.threads * state.scratch_size, sizeof(double))
    return 0


cdef void repeat_centers(Centers centers, int first) noexcept nogil:
    cdef int c
    for c in range(first, centers.k):
        centers.place(c, center_at(centers, 0))


cdef void find_reach(Seeding* state, Centers centers) noexcept nogil:
    """A trial is no nearer to a row that lies within half the trial's distance of the row's own center."""
    cdef double half = (0.5 if centers.rows.metric.manhattan else 0.25) * (1 - 1e-9), nearest
    cdef bint worthwhile = centers.rows.n >= 256 * <int64_t>state.center
    cdef int c, t
    for c in range(state.center):
        nearest = INFINITY if worthwhile else 0
        for t in range(state.trials if worthwhile else 0):
            nearest = min(nearest, between(centers.rows, center_at(centers, c), state.points.values + t * state.points.stride))
        state.reach[c] = half * min(nearest, 1e308)


cdef int best_trial(Seeding* state) noexcept nogil:
    cdef double total[MOST_TRIALS]
    cdef int64_t chunk
    cdef int best = 0, t
    memset(total, 0, sizeof(total))
    for chunk in range(state.lottery.chunks):
        for t in range(state.trials):
            total[t] += state.savings[chunk * MOST_TRIALS + t]
    for t in range(state.trials):
        if total[t] > total[best]:
            best = t
    return best


cdef void trial_task(void* state, int64_t chunk, int thread) noexcept nogil:
    try_chunk(<Seeding*>state, <Rows>(<Seeding*>state).rows, chunk, thread)


cdef void try_chunk(Seeding* state, Rows rows, int64_t chunk, int thread) noexcept nogil:
    """Adds up what each trial would save on a chunk, and lists the rows that would gain."""
    cdef int64_t start = chunk * CHUNK
    cdef const double* mass = state.lottery.mass + start
    cdef const int32_t* owner = state.owner + start
    cdef const double* reach = state.reach
    cdef double* savings = state.savings + chunk * MOST_TRIALS
    cdef Gain* gains = state.gains + start
    cdef double* current = state.scratch + thread * state.scratch_size
    cdef double* weight = current + PITCH if rows.weight != NULL else NULL
    cdef int64_t* marks = <int64_t*>(current + 2 * PITCH)
    cdef double* offered = current + 3 * PITCH
    cdef int32_t picks[CHUNK + 1]
    cdef int count = 0, done = 0, n_gains = 0, i, t
    cdef km_batch* batch
    for i in range(min(<int64_t>CHUNK, rows.n - start)):
        picks[count] = i
        count += mass[i] > reach[owner[i]]
    memset(savings, 0, MOST_TRIALS * sizeof(double))
    while done < count:
        batch = rows.fetch(thread, start, picks + done, min(rows.capacity, count - done))
        measure_trials(rows, batch, state, offered, offered + MOST_TRIALS * PITCH)
        for i in range(batch.count):
            current[i], marks[i] = mass[picks[done + i]], 0
        for i in range(batch.count if weight != NULL else 0):
            weight[i] = rows.weight[start + picks[done + i]]
        for t in range(state.trials):
            savings[t] += rows.run.kernels.savings(current, offered + t * PITCH, weight, batch.count, marks, 1 << t)
        for i in range(batch.count):
            gains[n_gains] = Gain(picks[done + i], marks[i])
            n_gains += marks[i] != 0
        done += batch.count
    state.n_gains[chunk] = n_gains


cdef void measure_trials(Rows rows, const km_batch* batch, Seeding* state, double* offered, double* columns) noexcept nogil:
    cdef int size = max(16, TILE_VALUES // rows.d // 16 * 16), done = 0
    cdef km_batch part = batch[0]
    while done < batch.count:
        part.row, part.count = batch.row + done, min(size, batch.count - done)
        part.unit = batch.unit + done if batch.unit != NULL else NULL
        rows.run.kernels.transpose(&part, columns)
        rows.run.kernels.tabulate(columns, part.count, rows.d, &state.points, state.trials, offered + done, PITCH)
        done += size


cdef void adopt_task(void* state, int64_t chunk, int thread) noexcept nogil:
    adopt_chunk(<Seeding*>state, <Rows>(<Seeding*>state).rows, chunk, thread)


cdef void adopt_chunk(Seeding* state, Rows rows, int64_t chunk, int thread) noexcept nogil:
    """Hands the winner the rows that gain by it; the first center gets every row that weighs anything."""
    cdef int64_t start = chunk * CHUNK
    cdef double* mass = state.lottery.mass + start
    cdef const Gain* gains = state.gains + start
    cdef km_points winner = rows.points(state.points.values + state.winner * state.points.stride)
    cdef double raw[BATCH]
    cdef int32_t picks[CHUNK + 1]
    cdef int count = 0, done = 0, i
    cdef km_batch* batch
    if state.center == 0:
        for i in range(min(<int64_t>CHUNK, rows.n - start)):
            picks[count], state.owner[start + i] = i, 0
            count += mass[i] > 0
    else:
        for i in range(state.n_gains[chunk]):
            picks[count] = gains[i].row
            count += gains[i].trials >> state.winner & 1
    while done < count:
        batch = rows.fetch(thread, start, picks + done, min(rows.capacity, count - done))
        measure(rows, batch, &winner, NULL, NULL, batch.count, raw)
        for i in range(batch.count):
            mass[picks[done + i]], state.owner[start + picks[done + i]] = raw[i], state.center
        done += batch.count
    if count:
        recount(&state.lottery, rows, chunk)
